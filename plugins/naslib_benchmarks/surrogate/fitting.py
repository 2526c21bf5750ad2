"""Fitting a surrogate to a table."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import pydantic

from naslib_benchmarks.surrogate.benchmark import MEASURE, Features, Surrogate, targets_of
from naslib_benchmarks.surrogate.boosters import lightgbm_forest
from naslib_benchmarks.surrogate.features import ChoiceFeatures, CoordinateFeatures, SettingFeatures
from naslib_benchmarks.surrogate.models import Curve, Ensemble, Forest, Networks
from naslib_benchmarks.surrogate.noise import Noise
from naslib_core import Card, Table
from naslib_core.errors import InputError, did_you_mean, explain, import_extra, quoted
from naslib_core.space import conditions_of
from naslib_core.typing import Floats

FEWEST = 30
"""The fewest architectures that a model is fitted on."""

MOST_ENUMERATED = 70_000
"""In a space up to this size, the surrogate's optimum is found by trying every architecture."""

_KNOTS = 512
_NAMES = {"trees": "boosted-tree models", "network": "neural networks"}


class _Settings(pydantic.BaseModel):
    fit_on: Annotated[float, pydantic.Field(gt=0, allow_inf_nan=False)]
    models: Annotated[list[Literal["trees", "network"]], pydantic.Field(min_length=1)]
    members: Annotated[int, pydantic.Field(ge=1, le=100)]
    seed: Annotated[int, pydantic.Field(ge=0)]
    version: str
    measures: list[str]


def fit_surrogate(
    table: Table,
    *,
    fit_on: float = 0.9,
    models: Sequence[str] = ("trees", "network"),
    members: int = 3,
    seed: int = 0,
    name: str | None = None,
    version: str = "1",
    measures: Sequence[str] = (),
) -> Surrogate:
    """Fit models of a table's validation results, test results and times, and validate them.

    Args:
        table: The recorded trainings.
        fit_on: How many architectures, drawn at random, the models may see: a share up to 1 or a
            count. The rest are held out, and give ``Surrogate.validation``.
        models: ``"trees"``, ``"network"`` or both.
        members: How many models of each type are fitted.
        seed: Decides the split and the models.
        name: The surrogate's name. The default is the table's, with ``-surrogate``.
        version: Shown in reports, and part of the fingerprint.
        measures: Those of the table's measures to predict too. They must be positive.

    Returns:
        A benchmark over the table's whole space.
    """
    from threadpoolctl import threadpool_limits

    if not isinstance(table, Table):
        raise InputError(f"a surrogate is fitted on a Table, not on {quoted(table)}")
    given = {"fit_on": fit_on, "models": models, "members": members, "seed": seed}
    try:
        settings = _Settings.model_validate(given | {"version": version, "measures": measures})
    except pydantic.ValidationError as error:
        raise InputError(explain(error, _Settings.model_fields)) from None
    for measure in settings.measures:
        if measure not in table.measures:
            hint = did_you_mean(measure, table.measures)
            raise InputError(f"{table.name} has no measure {quoted(measure)}{hint}")
        if np.any(table.columns[measure] <= 0):
            raise InputError(f"{measure} is fitted on a log scale, so it must always be positive")
    total = table.space.size
    count = round(settings.fit_on * total if settings.fit_on <= 1 else settings.fit_on)
    if not FEWEST <= count <= total:
        raise InputError(
            f"fit_on={fit_on} asks for {count:,} of the {total:,} architectures of {table.name}; "
            f"a surrogate needs at least {FEWEST}, and cannot have more than there are"
        )
    rng = np.random.default_rng(settings.seed)
    chosen = np.sort(rng.permutation(total)[:count])
    architectures = [table.space.architecture(row) for row in chosen.tolist()]
    space = table.space.unrestricted
    features: Features
    if any(conditions_of(space)) or any(choice.range is not None for choice in space.choices):
        features = SettingFeatures(space)
    elif space.choices:
        features = ChoiceFeatures(space)
    else:
        features = CoordinateFeatures(space, max(len(space.coordinates(a)) for a in architectures))
    rows = np.array([features(architecture) for architecture in architectures])

    ensembles = {}
    # One thread, so that the same table and seed give the same models on any number of cores.
    with threadpool_limits(1):
        for (target, length), means in targets_of(table).items():
            recording, values = table.recordings[length].take(chosen), means[chosen]
            if target.startswith(MEASURE):
                wanted = target.removeprefix(MEASURE) in settings.measures
            else:
                wanted = np.isfinite(values).sum() >= FEWEST
            if not wanted:
                continue
            if target not in ("valid", "test"):
                ensembles[target, length] = _cost(target, rows[values > 0], values[values > 0], rng)
                continue
            failed = (recording.count > 0) & np.isnan(recording.mean_valid)
            values = np.where(
                failed, (np.nanmin if table.metric.maximize else np.nanmax)(values), values
            )
            known = np.isfinite(values)
            ensemble = _ranked(rows[known], values[known], settings, rng)
            if target == "valid" and ensemble.scale is not None:
                ensemble = replace(ensemble, noise=Noise.of(recording, ensemble.scale.y))
            ensembles[target, length] = ensemble
    if ("valid", table.final_fidelity) not in ensembles:
        raise InputError(f"{table.name} has results for fewer than {FEWEST} of those architectures")
    surrogate = Surrogate(
        name or f"{table.name}-surrogate",
        space,
        features,
        ensembles,
        metric=table.metric,
        card=table.card,
        version=settings.version,
        data_fingerprint=table.fingerprint,
        trained_on=table.space.rows[chosen],
    )
    surrogate.lineage |= table.lineage
    surrogate.validation = surrogate.validate(table)
    surrogate.extremes = _extremes(surrogate)
    surrogate.card = _card(surrogate, table, settings, count)
    return surrogate


def _ranked(
    rows: Floats, values: Floats, settings: _Settings, rng: np.random.Generator
) -> Ensemble:
    """Fit on the normal scores of the ranks: a few collapsed networks must not drown the rest."""
    scores = _normal_scores(values)
    seeds = rng.integers(2**31, size=settings.members).tolist()
    forest = networks = None
    if "trees" in settings.models:
        forest = Forest.joined([_trees(rows, scores, seed, 6) for seed in seeds])
    if "network" in settings.models:
        fitted = zip(*[_network(rows, scores, seed) for seed in seeds], strict=True)
        networks = Networks(*map(np.stack, fitted))
    return Ensemble(forest, networks, _scale(scores, values))


def _normal_scores(values: Floats) -> Floats:
    from scipy.special import ndtri
    from scipy.stats import rankdata

    return ndtri((rankdata(values) - 0.5) / len(values))


def _cost(target: str, rows: Floats, costs: Floats, rng: np.random.Generator) -> Ensemble:
    if len(costs) < FEWEST:
        what = "times" if target == "seconds" else f"values of {target.removeprefix(MEASURE)}"
        raise InputError(f"fewer than {FEWEST} of the recorded {what} are above zero")
    logarithms = np.log(costs)
    knots = np.linspace(logarithms.min() - 1, logarithms.max() + 1, _KNOTS)
    forest = _trees(rows, logarithms, int(rng.integers(2**31)), 4)
    return Ensemble(forest, scale=Curve(knots, np.exp(knots)))


def _trees(rows: Floats, targets: Floats, seed: int, depth: int) -> Forest:
    lightgbm = import_extra("lightgbm", "tables")
    watched, used = np.split(np.random.default_rng(seed).permutation(len(rows)), [len(rows) // 10])
    parameters = {
        "objective": "regression",
        "learning_rate": 0.1,
        "max_depth": depth,
        "num_leaves": 2**depth // 2,
        "min_data_in_leaf": int(np.clip(len(rows) // 500, 2, 40)),
        "feature_fraction_bynode": 0.3,
        "lambda_l2": 1.0,
        "early_stopping_round": 30,
        "seed": seed,
        "deterministic": True,
        "force_row_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }
    data = lightgbm.Dataset(rows[used], targets[used])
    check = data.create_valid(rows[watched], targets[watched])
    booster = lightgbm.train(parameters, data, 400, valid_sets=[check])
    return lightgbm_forest(booster.model_to_string(), width=rows.shape[1]).widened()


def _network(rows: Floats, targets: Floats, seed: int) -> list[Floats]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    spans = np.maximum(np.abs(rows).max(axis=0), 1)
    model = MLPRegressor(
        hidden_layer_sizes=(64, 64),
        alpha=0.05,
        learning_rate_init=0.004,
        batch_size=int(np.clip(len(rows) // 16, 8, 256)),
        max_iter=150,
        early_stopping=True,
        n_iter_no_change=15,
        random_state=seed,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(rows / spans, targets.astype(np.float32))
    weights = [model.coefs_[0] / spans[:, None], *model.coefs_[1:]]
    layers = zip(weights, model.intercepts_, strict=True)
    # 64 bits, so that an architecture gets the same value alone and in a batch.
    return [part.astype(np.float64) for w, b in layers for part in (w, b[None])]


def _scale(scores: Floats, values: Floats) -> Curve:
    """Return the way back from normal scores to values.

    Beyond the data it keeps rising, ever more slowly: a plateau would tie the best architectures.
    It stops short of 0, 1 and 100 where the data do, as an error or an accuracy must.
    """
    y, firsts = np.unique(values, return_index=True)
    kept = np.unique(
        np.searchsorted(scores[firsts], np.linspace(scores.min(), scores.max(), _KNOTS))
    )
    x, y = scores[firsts][kept], y[kept]
    inner = np.interp([x[0] + 1, x[-1] - 1], x, y)
    below = min([inner[0] - y[0], *[y[0] / 2] * bool(y[0] >= 0)])
    above = min([y[-1] - inner[1], *[(top - y[-1]) / 2 for top in (1, 100) if y[-1] <= top]])
    steps = np.geomspace(0.1, 100, 24)
    shares = steps / (1 + steps)
    return Curve(
        np.concatenate([x[0] - steps[::-1], x, x[-1] + steps]),
        np.concatenate([y[0] - below * shares[::-1], y, y[-1] + above * shares]),
    )


def _extremes(surrogate: Surrogate) -> tuple[float, float, float]:
    """Return the best validation and test predictions and the worst one, where all can be tried."""
    if (surrogate.space.size or math.inf) > MOST_ENUMERATED:
        return math.nan, math.nan, math.nan
    try:
        everything = list(surrogate.space.architectures())
    except TypeError:
        return math.nan, math.nan, math.nan
    rows = np.array([surrogate.features(architecture) for architecture in everything])
    sign = 1 if surrogate.metric.maximize else -1
    valid = sign * surrogate.ensembles["valid", surrogate.final_fidelity](rows)
    tested = surrogate.ensembles.get(("test", surrogate.final_fidelity))
    best_test = np.argmax(sign * tested(rows)) if tested else 0
    # Through score, since a batch may round otherwise, and regret must not fall below zero.
    best, tops, worst = (
        surrogate.score(everything[row]) for row in (valid.argmax(), best_test, valid.argmin())
    )
    return best.valid, tops.test, worst.valid


def _card(surrogate: Surrogate, table: Table, settings: _Settings, count: int) -> Card:
    kinds = " and ".join(f"{settings.members} {_NAMES[m]}" for m in dict.fromkeys(settings.models))
    edition = f" ({table.card.edition})" if table.card.edition else ""
    notes = [
        f"Values are predictions of {kinds}, fitted on {count:,} architectures of {table.name} "
        f"(data fingerprint {table.fingerprint}).",
        f"Predicted validation results have {surrogate.validation[0]}."
        if surrogate.validation
        else "No architecture was held out, so the quality of the predictions is unknown.",
    ]
    if settings.measures:
        figures = {v.target: f" (tau {v.kendall_tau:.2f})" for v in surrogate.validation}
        listed = ", ".join(name + figures.get(MEASURE + name, "") for name in settings.measures)
        notes.append(f"These measures are predictions of boosted trees: {listed}.")
    if np.any((table.final.count > 0) & np.isnan(table.final.mean_valid)):
        notes.append("Failed architectures were fitted as the worst value; no query fails here.")
    return replace(
        table.card,
        summary=f"Surrogate of {table.name}",
        edition=f"surrogate version {settings.version}, fitted on {table.name}{edition}",
        notes=(*notes, *[f"Of the table behind it: {note}" for note in table.card.notes]),
        pipeline="",
        made_with=json.dumps({"fit_surrogate": settings.model_dump()}),
    )
