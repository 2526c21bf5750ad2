"""The properties of a benchmark or a space, as values, text and a figure."""

from __future__ import annotations

import json
import math
import os
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from naslib_core.analysis import properties
from naslib_core.analysis.population import Population, population_of
from naslib_core.analysis.properties import (
    Agreement,
    Difficulty,
    Distribution,
    Landscape,
    Noise,
    Standing,
)
from naslib_core.analysis.structure import Span, Structure, shape_of, structure_of
from naslib_core.benchmark import Benchmark, Card, Metric
from naslib_core.errors import InputError, quoted
from naslib_core.registry import catalog
from naslib_core.registry.lookup import get_space
from naslib_core.report.drawing import architecture_figure
from naslib_core.report.properties_figure import properties_figure
from naslib_core.space import Architecture, Graph, Space
from naslib_core.store.atomic import replacing
from naslib_core.study.arguments import BenchmarkLike, open_benchmark, whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PICTURES = (".png", ".pdf", ".svg")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Description:
    """What ``describe`` found. Print it for a summary.

    What could not be measured is ``None``, empty or NaN.

    Attributes:
        name: The name of the benchmark or the space.
        kind: ``"table"``, ``"surrogate"``, ``"live"`` or ``"space"``.
        structure: The space's size, its choices and ops, and the shapes of its graphs.
        metric: What the benchmark measures.
        card: The benchmark's source, licence and caveats.
        fingerprint: The hash of the benchmark's data and pipeline.
        measured: The number of architectures behind the results.
        failed: How many of them have no result.
        mean_seconds: The mean time of one training.
        valid: The distribution of the architectures' mean validation results.
        test: The distribution of their mean test results.
        difficulty: What random search is expected to return, for several budgets.
        noise: How much trainings of one architecture differ.
        agreements: How well validation at each fidelity ranks the final results.
        landscape: The local optima, and where hill climbing ends.
        architecture: How the architecture that was asked about stands among the others.
    """

    name: str
    kind: str
    structure: Structure
    metric: Metric | None = None
    card: Card | None = None
    fingerprint: str | None = None
    measured: int = 0
    failed: int = 0
    mean_seconds: float = math.nan
    valid: Distribution | None = None
    test: Distribution | None = None
    difficulty: tuple[Difficulty, ...] = ()
    noise: Noise | None = None
    agreements: tuple[Agreement, ...] = ()
    landscape: Landscape | None = None
    architecture: Standing | None = None
    _graph: Graph = field(repr=False)
    _people: Population | None = field(default=None, repr=False)

    def drawing(self) -> Figure:
        """Return a drawing of the architecture asked about, else of the best or a random one."""
        return architecture_figure(self._graph)

    def figure(self) -> Figure:
        """Return plots of the measured properties beside the drawing, or the drawing alone."""
        if self._people is None or self.metric is None or self.valid is None:
            return self.drawing()
        best = "Best by validation" if self._people.complete else "Best of the sample"
        return properties_figure(
            self.name,
            self.metric,
            self._people,
            difficulty=self.difficulty,
            agreements=self.agreements,
            graph=self._graph,
            caption="The architecture given" if self.architecture else best,
        )

    def to_json(self) -> str:
        """Return the public fields as JSON, with ``null`` for what is unknown."""
        public = {f.name: getattr(self, f.name) for f in fields(self) if f.name[0] != "_"}
        return json.dumps(_plain(public), indent=2)

    def __repr__(self) -> str:
        return "\n".join(_lines(self))


def describe(
    benchmark: BenchmarkLike | Space, *, architecture: str | None = None, seed: int = 0
) -> Description:
    """Measure the size, difficulty and noise of a benchmark or a space. Nothing is trained.

    A table is read whole, and a surrogate is asked about a sample. Of a live benchmark or a space,
    only the structure is measured.

    Args:
        benchmark: A benchmark, given as to ``compare``, or a space or its registered name.
        architecture: One to place among the others, in the space's notation.
        seed: The seed of the random samples.

    Returns:
        The measured properties, which can be printed, plotted or written as JSON.

    Examples:
        >>> found = nas.describe("minibench/mnist1d")
        >>> found.structure.size, round(found.test.best, 1)
        (729, 95.8)
    """
    seed = whole("seed", seed, 2**63 - 1, 0)
    if architecture is not None and not isinstance(architecture, str):
        raise InputError(f"give the architecture as text, as space.format({architecture}) does")
    subject = _opened(benchmark)
    space = subject if isinstance(subject, Space) else subject.space
    rng = np.random.default_rng(seed)
    asked = None if architecture is None else space.canonical(space.parse(architecture))
    found = Description(
        name=subject.name,
        kind="space",
        structure=structure_of(space, rng),
        architecture=None if asked is None else _standing(space, asked),
        _graph=space.graph(space.sample(rng) if asked is None else asked),
    )
    if isinstance(subject, Space):
        return found
    found = replace(
        found,
        kind=subject.kind,
        metric=subject.metric,
        card=subject.card,
        fingerprint=subject.fingerprint,
    )
    return found if subject.kind == "live" else _measured(found, subject, asked, rng)


def picture_path(path: str | os.PathLike[str]) -> Path:
    """Return the path, if a figure can be written there."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in _PICTURES or target.is_dir():
        raise InputError(
            f"{quoted(str(path))} must name a file that ends in {', '.join(_PICTURES)}"
        )
    return target


def write_picture(figure: Figure, path: Path) -> None:
    """Write a figure, whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=150, bbox_inches="tight")


def _opened(given: BenchmarkLike | Space) -> Benchmark | Space:
    if isinstance(given, Space):
        return given
    spaces, benchmarks = ([e.name for e in catalog().entries(k)] for k in ("space", "benchmark"))
    if isinstance(given, str) and given in spaces and given not in benchmarks:
        return get_space(given)
    return open_benchmark(given)


def _standing(space: Space, architecture: Architecture) -> Standing:
    paths, depth, _ = shape_of(space.graph(architecture))
    return Standing(text=space.format(architecture), paths=paths, depth=depth)


def _measured(
    found: Description, benchmark: Benchmark, asked: Architecture | None, rng: np.random.Generator
) -> Description:
    people = population_of(benchmark, rng)
    losses = properties.losses(people.valid, benchmark)
    if asked is None or found.architecture is None:
        found = replace(
            found, _graph=benchmark.space.graph(people.architecture(int(losses.argmin())))
        )
    else:
        score = benchmark.score(asked, 1)
        share = float(np.mean(losses < properties.losses(np.array(score.valid), benchmark)))
        standing = replace(found.architecture, valid=score.valid, test=score.test)
        found = replace(
            found, architecture=replace(standing, seconds=score.seconds, beaten_by=share)
        )
    seconds = people.seconds[np.isfinite(people.seconds)]
    return replace(
        found,
        measured=len(losses),
        failed=int(np.isinf(losses).sum()),
        mean_seconds=float(seconds.mean()) if len(seconds) else math.nan,
        valid=properties.distribution(people.valid, people, benchmark),
        test=properties.distribution(people.test, people, benchmark),
        difficulty=properties.difficulty(people, benchmark),
        noise=properties.noise(people, benchmark),
        agreements=properties.agreements(people, benchmark),
        landscape=properties.landscape(people, benchmark, rng),
        _people=people,
    )


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _number(value: float, digits: int = 5) -> str:
    return (
        "-"
        if math.isnan(value)
        else f"{value:,.{digits}g}"
        if abs(value) < 1e3
        else f"{value:,.0f}"
    )


def _row(label: str, *cells: object) -> str:
    return f"  {label:<16}" + "".join(f"{cell!s:>14}" for cell in cells)


def _line(label: str, text: object) -> str:
    return f"  {label:<16}{text}"


def _span(span: Span) -> str:
    least, mean, most = (_number(value, 3) for value in (span.least, span.mean, span.most))
    return mean if span.least == span.most else f"{mean} on average, from {least} to {most}"


def _lines(found: Description) -> Iterator[str]:
    yield f"{found.name} ({found.kind})"
    if found.metric and found.card:
        unit = f" ({found.metric.unit})" if found.metric.unit else ""
        direction = "higher" if found.metric.maximize else "lower"
        yield _line("metric", f"{found.metric.name}{unit}; {direction} is better")
        yield from [_line("edition", found.card.edition)] * bool(found.card.edition)
        yield _line("fingerprint", found.fingerprint)
        yield from [_line("warning", "it searches on test data")] * found.card.searches_on_test
        for note in found.card.notes:
            yield textwrap.fill(_line("note", note), 100, subsequent_indent=" " * 18)
    shape = found.structure
    size = "too many to count" if shape.size is None else f"{shape.size:,}"
    if shape.size != shape.whole_size:
        size += f" of {shape.whole_size:,}" if shape.whole_size else ", of too many to count"
    yield f"\nSpace (shapes from {shape.sampled} random architectures)"
    yield _line("architectures", size)
    yield from [_line("choices", shape.choices)] * bool(shape.choices)
    if shape.ops:
        yield _line("ops", f"{len(shape.ops)}: {', '.join(shape.ops)}")
        for label in ("paths", "depth", "density"):
            yield _line(label, _span(getattr(shape, label)))
    if found.measured:
        yield from _result_lines(found)
    elif found.kind == "live":
        yield "\nScores would need real training. Record some with: naslib tabulate"
    if (one := found.architecture) is not None:
        yield f"\nArchitecture {one.text}"
        yield _line("shape", f"{one.paths:,} paths, depth {one.depth}")
        if found.measured:
            yield _line("validation", f"{_number(one.valid)}, beaten by {one.beaten_by:.2%}")
            yield _line("test", _number(one.test))
            yield _line("seconds", _number(one.seconds))


def _result_lines(found: Description) -> Iterator[str]:
    entire = found._people is not None and found._people.complete
    yield f"\nMean results of {'all' if entire else 'a sample of'} {found.measured:,} architectures"
    yield _row("", "best", "top 1%", "top 10%", "median", "mean", "worst")
    results = {name: d for name, d in (("validation", found.valid), ("test", found.test)) if d}
    for name, d in results.items():
        yield _row(name, *map(_number, (d.best, d.top_1, d.top_10, d.median, d.mean, d.worst)))
    for name, d in results.items():
        yield _line(f"best {name}", d.best_architecture)
    yield from [_line("without result", f"{found.failed:,}")] * bool(found.failed)
    if not math.isnan(found.mean_seconds):
        yield _line("one training", f"{_number(found.mean_seconds, 3)} seconds on average")

    yield "\nDifficulty: what random search is expected to return"
    yield _row("evaluations", "validation", "its regret", "test", "its regret")
    for p in found.difficulty:
        valid, test = _number(p.valid), _number(p.test)
        regrets = _number(p.valid_regret, 3), _number(p.test_regret, 3)
        yield _row(f"{p.evaluations:,}", valid, regrets[0], test, regrets[1])

    yield "\nNoise between trainings of one architecture"
    if (noise := found.noise) is None:
        yield "  unknown: no architecture has two recorded trainings"
    else:
        pooled, top = _number(noise.deviation, 3), _number(noise.deviation_top, 3)
        median = _number(noise.deviation_median, 3)
        yield _line(
            "deviation", f"{pooled} pooled, {top} in the best tenth, {median} in the median"
        )
        yield _line(
            "two trainings", f"rank alike with Kendall's tau {_number(noise.kendall_tau, 3)}"
        )

    if found.agreements:
        against = "test" if found.agreements[0].against == "test" else "validation"
        yield f"\nHow validation ranks the final {against} results (Kendall's tau)"
        yield _row("fidelity", "all", "best tenth")
        for a in found.agreements:
            taus = _number(a.kendall_tau, 3), _number(a.kendall_tau_top, 3)
            yield _row(f"{a.fidelity} of {a.schedule}", *taus)

    if (land := found.landscape) is not None:
        among = "all" if entire and land.inspected == found.measured else "a sample of"
        yield "\nLandscape of the mean validation result"
        yield _line("neighbours", f"{_number(land.neighbors, 3)} on average")
        yield _line("local optima", f"{land.optima:,} among {among} {land.inspected:,}")
        reached = "" if land.reached_best is None else f"; {land.reached_best} reach the best"
        ending = f"end at {_number(land.climbed_to)} on average{reached}"
        yield _line("hill climbing", f"{land.climbs} steepest ascents {ending}")
