"""NAS-Bench-301: a surrogate for the DARTS space, from its official models or its training data."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from naslib_benchmarks.cached import expecting
from naslib_benchmarks.surrogate import Surrogate, fit_surrogate, save_surrogate
from naslib_benchmarks.surrogate.boosters import lightgbm_forest, xgboost_forest
from naslib_benchmarks.surrogate.models import Ensemble, Forest
from naslib_benchmarks.surrogate.nasbench301_features import WIDTH, OfficialFeatures
from naslib_benchmarks.surrogate.storage import read_as, read_header
from naslib_core import Card, Metric, Outcome, Query, Recording, Table, fingerprint_of
from naslib_core.data import (
    DataSource,
    StandIn,
    data_folder,
    load_pickle,
    members,
    read_within,
    remove_partial,
)
from naslib_core.errors import InputError, MissingDataError, quoted
from naslib_core.space import Architecture
from naslib_spaces.darts import CELLS, EDGES, Darts

NAME = "nasbench301/cifar10"
EPOCHS = 100
METRIC = Metric("accuracy", unit="%")

CARD = Card(
    summary="Surrogate of DARTS cells trained on CIFAR-10",
    source="https://github.com/automl/nasbench301",
    licence="Apache-2.0 (code); see figshare for the models and the data",
    citation="Zela, Siems, Zimmer, Lukasik, Keuper and Hutter, Surrogate NAS Benchmarks, ICLR 2022",
    bibtex="""@inproceedings{zela2022surrogate,
  title={Surrogate {NAS} Benchmarks: Going Beyond the Limited Search Spaces of Tabular {NAS}
    Benchmarks},
  author={Zela, Arber and Siems, Julien and Zimmer, Lucas and Lukasik, Jovita and Keuper, Margret
    and Hutter, Frank},
  booktitle={International Conference on Learning Representations},
  year={2022}
}""",
)

_EXPECTED = (
    "the NAS-Bench-301 training data (results_N.json files), or its models (folders xgb_v1.0 and "
    "lgb_runtime_v1.0 with surrogate_model.model files), as a folder, zip or tar"
)
_PREFIX = "NetworkSelectorDatasetInfo:darts:"
_PIPELINE = {
    f"{_PREFIX}layers": 8,
    f"{_PREFIX}init_channels": 32,
    "SimpleLearningrateSchedulerSelector:cosine_annealing:T_max": EPOCHS,
}
_MODEL_FOLDER = re.compile(r"(xgb|lgb_runtime)_v([0-9]+\.[0-9]+)")
_NO_OPTIMUM = "The optimum is unknown, so there is no regret."


class _Sizes:
    """The parameter count of the DARTS network at the benchmark's depth and width."""

    def __init__(self) -> None:
        self._space = Darts()

    def __call__(self, architecture: Architecture) -> Mapping[str, float]:
        return {"parameters": float(self._space.parameters(architecture, cells=8, width=32))}

    def largest(self) -> float:
        pairs = [("sep_conv_5x5", 0), ("sep_conv_5x5", 1)] * 4
        return self(self._space.from_pairs(normal=pairs, reduce=pairs))["parameters"]


class NasBench301(Surrogate):
    """The surrogate, with each architecture's exact parameter count as a measure."""

    measures = ("parameters",)
    lineage = frozenset(["darts/cifar10"])
    _sizes = _Sizes()

    def train(self, query: Query) -> Outcome:
        return super().train(query)._replace(measures=self._sizes(query.architecture))

    def measurer(self) -> Callable[[Architecture], Mapping[str, float]]:
        return self._sizes

    def worst(self, measure: str | None = None) -> float:
        """Return chance accuracy or, for ``parameters``, the largest network's."""
        return 10.0 if measure is None else self._sizes.largest()


def _path() -> Path:
    return data_folder() / "surrogates" / f"{NAME}.npz"


def open_benchmark() -> Surrogate:
    """Open the surrogate that was last imported."""
    if not _path().is_file():
        raise MissingDataError(
            f"{NAME} is not in the data cache {data_folder()}. {Source.by_hand} "
            "Then run: naslib data import nasbench301 PATH"
        )
    return read_as(NasBench301, _path())


@dataclass
class _Found:
    """What a release holds: trainings by architecture, and members by model and version."""

    trainings: dict[Architecture, set[tuple[float, float, float]]] = field(default_factory=dict)
    other_pipelines: int = 0
    members: dict[tuple[str, str], dict[str, Forest]] = field(default_factory=dict)


class Source(DataSource):
    """The official models, or the training data from which to fit new ones."""

    name = "nasbench301"
    source = CARD.source
    licence = CARD.licence
    citation = CARD.citation
    size = "about 1.6 GB for the models"
    by_hand = (
        "Download the models from https://ndownloader.figshare.com/files/24992018, or the training "
        "data from https://figshare.com/articles/dataset/NAS-Bench-301_Dataset_v1_0/13246952."
    )

    def installed(self) -> str | None:
        try:
            return str(read_header(_path())["card"]["edition"])
        except InputError:
            return None

    def import_path(self, path: Path, *, progress: bool = True) -> list[Path]:
        """Convert the official models if the path holds any, and otherwise fit on its data."""
        from filelock import FileLock

        with expecting(path, _EXPECTED):
            found = _read(path, progress)
            surrogate = _official(found) if found.members else _fitted(found)
        _path().parent.mkdir(parents=True, exist_ok=True)
        with FileLock(data_folder() / f"{self.name}.lock"):
            remove_partial(_path().parent, _path().name)
            return [save_surrogate(surrogate, _path())]


def _read(path: Path, progress: bool) -> _Found:
    from tqdm import tqdm

    found, space = _Found(), Darts()
    files = members(path, r"results_.*\.json|surrogate_model\.model", folders=True)
    for name, file in tqdm(files, desc="nasbench301", unit=" files", disable=not progress):
        try:
            if name.endswith(".json"):
                _add_training(found, space, json.loads(read_within(file, 16, name)))
                continue
            folders = map(_MODEL_FOLDER.fullmatch, reversed(PurePosixPath(name).parts))
            if folder := next(filter(None, folders), None):
                digest, forest = _member(file)
                found.members.setdefault((folder[1], folder[2]), {})[digest] = forest
        except (ValueError, LookupError, TypeError) as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"in {quoted(name[-100:])}, {reason}") from error
    return found


def _add_training(found: _Found, space: Darts, result: Mapping[str, Any]) -> None:
    settings = result["optimized_hyperparamater_config"]
    if any(key in settings and float(settings[key]) != value for key, value in _PIPELINE.items()):
        found.other_pipelines += 1
        return
    cells = {}
    for cell in CELLS:
        inputs = ["0_1", *(settings[f"{_PREFIX}inputs_node_{cell}_{node}"] for node in (3, 4, 5))]
        edges = [(int(s), node) for node, pair in enumerate(inputs, 2) for s in pair.split("_")]
        cells[cell] = [(settings[f"{_PREFIX}edge_{cell}_{EDGES.index(e)}"], e[0]) for e in edges]
    values = (result["info"][0]["val_accuracy"], result["test_accuracy"], result["runtime"])
    valid, test, seconds = (math.nan if value is None else float(value) for value in values)
    # A set, because one training can be filed under several optimizers.
    found.trainings.setdefault(space.from_pairs(**cells), set()).add((valid, test, seconds))


def _table(found: _Found) -> Table:
    if not found.trainings:
        raise InputError("it holds neither boosted models nor trainings of 8 cells for 100 epochs")
    count = np.array([len(trainings) for trainings in found.trainings.values()])
    values = np.full((len(count), count.max(), 3), np.nan)
    for row, trainings in zip(values, found.trainings.values(), strict=True):
        row[: len(trainings)] = sorted(trainings, key=repr)
    recording = Recording(
        [EPOCHS], values[:, :, :1], count=count, test=values[:, :, 1], seconds=values[:, :, 2]
    )
    data = "the NAS-Bench-301 training data"
    return Table(data, Darts(), list(found.trainings), [recording], metric=METRIC, card=CARD)


def _fitted(found: _Found) -> Surrogate:
    surrogate = fit_surrogate(_table(found), name=NAME)
    notes = [
        "These models were fitted by naslib-core. They are not the official ones, so results "
        "cannot be compared with published NAS-Bench-301 numbers.",
        *surrogate.card.notes,
        _NO_OPTIMUM,
    ]
    if left_out := found.other_pipelines:
        notes.append(f"{left_out:,} trainings of another depth, width or length were left out.")
    surrogate.card = replace(surrogate.card, summary=CARD.summary, notes=tuple(notes))
    return surrogate


class _XGBooster(StandIn):
    pass


class _LightBooster(StandIn):
    pass


def _buffer(content: bytes | str = b"", encoding: str = "latin-1") -> bytes:
    # The real bytearray would take a number, and allocate that much.
    return content.encode("latin-1") if isinstance(content, str) else b"" + content


_BOOSTERS: dict[tuple[str, str], Any] = {
    ("xgboost.core", "Booster"): _XGBooster,
    ("lightgbm.basic", "Booster"): _LightBooster,
    ("builtins", "bytearray"): _buffer,
    ("__builtin__", "bytearray"): _buffer,
    ("builtins", "dict"): dict,
    ("collections", "defaultdict"): lambda *_: {},
}


def _member(file: IO[bytes]) -> tuple[str, Forest]:
    booster = load_pickle(file, what="the model", allow=_BOOSTERS)
    if isinstance(booster, _XGBooster):
        content = _buffer(booster.state["handle"])
        forest = xgboost_forest(content, width=WIDTH)
    elif isinstance(booster, _LightBooster):
        text = booster.state.get("handle") or booster.state["_handle"]
        best = booster.state.get("best_iteration", 0)
        forest = lightgbm_forest(text, width=WIDTH, rounds=best if best > 0 else None)
        content = text.encode()
    else:
        raise InputError("the model is neither XGBoost's nor LightGBM's")
    return hashlib.sha256(content).hexdigest(), forest


def _official(found: _Found) -> Surrogate:
    versions = sorted({version for _, version in found.members})
    if len(versions) > 1:
        raise InputError(f"it holds the models of versions {' and '.join(versions)}; give one")
    (version,) = versions
    if ("xgb", version) not in found.members:
        raise InputError(f"it holds the runtime model but no folder xgb_v{version}")
    digests = {model: sorted(members) for (model, _), members in found.members.items()}
    ensembles = {
        ("valid" if model == "xgb" else "seconds", EPOCHS): Ensemble(
            Forest.joined([members.pop(digest) for digest in digests[model]])
        )
        for (model, _), members in found.members.items()
    }
    notes = (
        f"Values are predictions of the official xgb_v{version} ensemble "
        f"({len(digests['xgb'])} members). It predicts no test accuracy.",
        f"Times are the mean of the official lgb_runtime_v{version} ensemble, without noise."
        if "lgb_runtime" in digests
        else f"The folder lgb_runtime_v{version} was not imported, so there are no times.",
        _NO_OPTIMUM,
    )
    space = Darts()
    return Surrogate(
        NAME,
        space,
        OfficialFeatures(space),
        ensembles,
        metric=METRIC,
        card=replace(CARD, edition=f"official models v{version}", notes=notes),
        version=version,
        data_fingerprint=fingerprint_of(digests),
    )
