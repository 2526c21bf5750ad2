"""A user's ``train(trial)`` as a benchmark, for a search and for a study."""

from __future__ import annotations

import inspect
import math
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from naslib_core.benchmark import Benchmark, Card, Outcome, Query, Schedule, Score, fingerprint_of
from naslib_core.benchmark.function import from_function
from naslib_core.errors import InputError, quoted
from naslib_core.searching.trial import Result, SearchTrial, config_of, result_of
from naslib_core.space import Architecture, Space, as_space
from naslib_core.study import arguments

MOST_EPOCHS = 100_000

Train = Callable[[SearchTrial], Any]
Measures = Mapping[str, Callable[[dict[str, Any]], Any] | None]
Failures = type[Exception] | Iterable[type[Exception]]


@dataclass(frozen=True)
class Training:
    """Calls the user's function, and checks what it returns. See ``result_of`` for the rest."""

    function: Train
    failures: tuple[type[Exception], ...]
    required: Collection[str] = ()
    taken: Collection[str] = ()
    role: str = "train"

    def __call__(self, trial: SearchTrial) -> Result:
        began = time.perf_counter()
        try:
            given = self.function(trial)
        except self.failures as error:
            return Result(math.nan, {}, time.perf_counter() - began, error_text(error))
        except Exception as error:
            error.add_note(f"in {self.role} of {trial!r}")
            raise
        seconds = time.perf_counter() - began
        if given is None:
            raise InputError(
                f"{self.role} returned nothing for {trial!r}; end it with `return` and the "
                "validation result, or math.nan for a failed training"
            )
        result = result_of(given, self.required, self.taken, f"{self.role} returned")
        if not math.isnan(result.value):
            trial._require_read()
        return result if result.seconds is not None else result._replace(seconds=seconds)


def error_text(error: BaseException) -> str:
    """Return an exception as a short text that JSON can hold."""
    return f"{type(error).__name__}: {error}"[:1000].encode(errors="backslashreplace").decode()


def checked_failures(failures: Failures) -> tuple[type[Exception], ...]:
    """Return one exception class, or several, as a tuple."""
    kinds = tuple(arguments.listed("failures", failures, 1000))
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
        raise InputError(f"failures={quoted(failures)} must be exception classes")
    return kinds


def checked_function(role: str, function: Any) -> Train:
    """Refuse what cannot be called with a trial."""
    try:
        inspect.signature(function).bind(None)
    except ValueError:  # compiled functions may not tell their signature
        pass
    except TypeError as error:
        raise InputError(f"{role} must be a function of one argument, the trial: {error}") from None
    checked: Train = function
    return checked


def checked_measures(space: Space, measures: Measures | None) -> dict[str, Any]:
    """Return the user's measures, with functions that take what ``from_function`` gives them."""
    measures = {} if measures is None else measures
    if not (isinstance(measures, Mapping) and all(isinstance(name, str) for name in measures)):
        raise InputError(
            f"measures={quoted(measures)} must give each name a function of the configuration, "
            "as in measures={'parameters': count}"
        )
    return {
        name: _OfConfig(space, function) if callable(function) and not space.choices else function
        for name, function in measures.items()
    }


@dataclass(frozen=True)
class _OfConfig:
    space: Space
    function: Callable[[dict[str, Any]], Any]

    def __call__(self, architecture: Architecture) -> Any:
        return self.function(config_of(self.space, architecture))


def from_training(
    train: Train,
    space: Space | Mapping[str, Any],
    *,
    maximize: bool | None = None,
    epochs: int = 1,
    checkpoints: bool = True,
    test: Train | None = None,
    measures: Measures | None = None,
    failures: Failures = (),
    name: str = "mine",
    version: str = "1",
    metric: str = "value",
) -> Benchmark:
    """Return a benchmark for ``compare`` from the very ``train`` and space that ``search`` takes.

    A study keeps no models: each trial's folder is temporary.

    Args:
        train: Gets a ``SearchTrial``, and returns the validation result.
        space: A space, or a dict of settings.
        maximize: Whether higher results are better. It has no default.
        epochs: The length of a full training.
        checkpoints: Whether ``train`` goes on from ``trial.previous``. If not, every trial starts
            at epoch 0 and pays in full.
        test: Gets the trial in which a run's answer was trained once more, after the run, and
            returns the test result of the model in its folder.
        measures: What the study may limit or make objectives. A function gets the configuration
            before it is trained, and ``None`` marks a measure that ``train`` returns.
        failures: Exceptions that count as a failed training.
        name: The benchmark's name in the study.
        version: Change it whenever ``train`` or its data change.
        metric: What the result is called in reports.

    Examples:
        >>> mine = nas.from_training(lambda t: t.config["x"], {"x": [1, 2, 3]}, maximize=True)
        >>> study = nas.compare([], mine, seeds=2, budget=nas.Budget(evaluations=3), progress=False)
    """
    if not isinstance(maximize, bool):
        raise InputError(
            "say which results are better: maximize=True for a score such as accuracy, "
            "or maximize=False for a loss"
        )
    space, failures = as_space(space), checked_failures(failures)
    epochs = arguments.whole("epochs", epochs, MOST_EPOCHS)
    described = from_function(
        space,
        lambda *_: math.nan,
        name=name,
        version=version,
        maximize=maximize,
        metric=metric,
        measures=checked_measures(space, measures),
    )
    training = Training(
        checked_function("train", train),
        failures,
        described.measures,
        tuple(described.costly_measures),
    )
    testing = None if test is None else Training(checked_function("test", test), (), role="test")
    resumable = arguments.switch("checkpoints", checkpoints)
    return TrainingBenchmark(described, training, testing, epochs, resumable=resumable)


class TrainingBenchmark(Benchmark):
    """What ``from_training`` returns. The state of a paused training is its folder's files."""

    timed = True
    scores_every_incumbent = False

    def __init__(
        self,
        described: Benchmark,
        training: Training,
        testing: Training | None,
        epochs: int,
        *,
        resumable: bool,
    ) -> None:
        self.name, self.space, self.metric = described.name, described.space, described.metric
        self.measures, self.costly_measures = described.measures, described.costly_measures
        ladder = tuple(range(1, epochs + 1))
        self.schedules = (Schedule(epochs, ladder),) if resumable else tuple(map(Schedule, ladder))
        called = getattr(training.function, "__name__", type(training.function).__name__)
        self.card = Card(summary=f"The training function {called}", edition=described.card.edition)
        self.fingerprint = fingerprint_of(
            described.fingerprint, epochs, resumable, testing is not None
        )
        self._training, self._testing, self._resumable = training, testing, resumable

    def _trial(self, query: Query, scratch: Path) -> SearchTrial:
        (scratch / "new").mkdir()
        for name, content in (query.resume or {}).items() if query.start else ():
            (scratch / "previous" / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / "previous" / name).write_bytes(content)
        if query.start and not query.resume:
            raise InputError(
                f"train of {self.name} left nothing in trial.folder, so its training cannot go on "
                f"from epoch {query.start}; save a checkpoint there, or give checkpoints=False"
            )
        return SearchTrial(
            config=config_of(self.space, query.architecture),
            folder=scratch / "new",
            seed=query.draw or 0,
            start=query.start,
            stop=query.fidelity,
            epochs=self.final_fidelity,
            previous=scratch / "previous" if query.start else None,
        )

    def train(self, query: Query) -> Outcome:
        with tempfile.TemporaryDirectory() as scratch:
            trial = self._trial(query, Path(scratch))
            result, state = self._training(trial), None
            if self._resumable and trial.stop < trial.epochs:
                files = (path for path in trial.folder.rglob("*") if path.is_file())
                state = {str(path.relative_to(trial.folder)): path.read_bytes() for path in files}
        # Only what was declared, so that a test value returned beside them stays hidden.
        measures = {name: result.measures.get(name, math.nan) for name in self.measures}
        return Outcome(result.value, result.seconds or 1e-9, query.draw, measures, state)

    def score(self, architecture: Architecture, seed: int) -> Score:
        with tempfile.TemporaryDirectory() as scratch:
            length = self.final_fidelity
            trial = self._trial(Query(architecture, length, length, seed), Path(scratch))
            trained, tested = self._training(trial), math.nan
            if self._testing is not None and not math.isnan(trained.value):
                tested = self._testing(trial).value
        return Score(trained.value, tested, trained.seconds or 1e-9)
