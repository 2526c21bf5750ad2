"""Running a study of predictors."""

from __future__ import annotations

import os
import warnings
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from naslib_core.analysis.predictor_analysis import BASELINE
from naslib_core.benchmark import Budget, fingerprint_of, side_table, zero_cost
from naslib_core.errors import InputError, quoted
from naslib_core.execution import provenance
from naslib_core.execution.executors import Executor, executor_for
from naslib_core.execution.portable import Portable
from naslib_core.execution.worker import Crashed
from naslib_core.harness import extension
from naslib_core.harness.method_record import method_record, uses_trainer
from naslib_core.harness.plan import MOST_RUNS, fits, refuse_unmet
from naslib_core.harness.testbed import Testbed
from naslib_core.registry.predictor import PredictorLike, PredictorSpec
from naslib_core.space import Architecture
from naslib_core.space.base import as_architecture
from naslib_core.store.manifest import MethodRecord, Protocol, seed_ranges
from naslib_core.store.predictor_store import Design, PredictorManifest, PredictorStore, Request
from naslib_core.store.same_data import united
from naslib_core.store.selection import code_of
from naslib_core.study import arguments
from naslib_core.study.arguments import BenchmarkLike, choose
from naslib_core.study.predictors.results import PredictorResults
from naslib_core.study.predictors.runs import Assignment, Finished, SplitWork
from naslib_core.study.predictors.splits import split_sizes

if TYPE_CHECKING:
    from distributed import Client

MOST_LABELS, MOST_LISTED = 100_000, 1_000_000
_FEWEST_TESTS = 3


def compare_predictors(
    predictors: PredictorLike | Iterable[PredictorLike],
    benchmarks: BenchmarkLike | Iterable[BenchmarkLike],
    *,
    sizes: int | Iterable[int],
    seeds: int | Iterable[int],
    out: str | os.PathLike[str] | None = None,
    sampling: Literal["uniform", "mutation"] = "uniform",
    test_size: int | None = None,
    noise: Literal["run", "mean"] = "run",
    architectures: Iterable[Architecture | str] | None = None,
    jobs: int = 1,
    scheduler: str | Client | None = None,
    progress: bool = True,
    rerun: Iterable[str] = (),
    retry_failed: bool = False,
    skip_unmet: bool = False,
) -> PredictorResults:
    """Measure how well predictors rank architectures, and what that costs.

    For each seed, every predictor gets the same labels, and ranks the same test set, which holds
    none of them. The truth is the mean validation result. The parameter count is always among the
    rivals. The same call again makes only the runs that ``out`` lacks, and more seeds, sizes,
    predictors or benchmarks extend the study.

    Args:
        predictors: Registered names, subclasses of ``Predictor``, zero-cost scores as functions of
            ``(network, batch)``, or ``PredictorSpec``.
        benchmarks: Registered names, patterns, suites, table files or ``Benchmark`` objects.
        sizes: The numbers of labels. A smaller set is the start of a larger one.
        seeds: A count, for 1 to that number, or the seeds themselves. Each is one split.
        out: The study's folder. Without one, the study is kept in memory.
        sampling: ``"uniform"``, or ``"mutation"`` for the near relatives that a search must rank.
        test_size: The architectures in a test set. The default is 1,000, or 100 where trainings
            are real, and at most a third of all that there are.
        noise: A label is one training with ``"run"``, and the mean of all with ``"mean"``.
        architectures: Draw labels and tests from these only, given as tuples or in their notation.
        jobs: How many processes work at once. It changes no correlation.
        scheduler: The address of a Dask scheduler, or a ``distributed.Client``, to run on.
        progress: Show a progress bar.
        rerun: Labels of predictors to run afresh.
        retry_failed: Make the failed runs again.
        skip_unmet: Leave out what a benchmark cannot serve, be it a need or a size.

    Returns:
        The results of the whole folder.

    Raises:
        InputError: Before any run starts and before anything on disk changes.

    Examples:
        >>> found = nas.compare_predictors(
        ...     "forest", "minibench/mnist1d", sizes=[16, 64], seeds=2, progress=False
        ... )
        >>> found.summary().query("predictor == 'forest'")["size"].tolist()
        [16, 64]
    """
    choose("sampling", sampling, ("uniform", "mutation"))
    choose("noise", noise, ("run", "mean"))
    out = arguments.folder(out)
    if test_size is not None:
        test_size = arguments.whole("test_size", test_size, MOST_LABELS, _FEWEST_TESTS)
    counts = [
        arguments.whole("size", n, MOST_LABELS, 2) for n in arguments.listed("sizes", sizes, 100)
    ]
    given = arguments.listed("predictors", predictors, arguments.MOST_METHODS)
    named = arguments.benchmark_list(benchmarks)
    if not (given and named and counts):
        raise InputError("a study needs at least one predictor, one benchmark and one size")
    protocol = Protocol(budget=Budget(evaluations=1e15), noise=noise)
    testbeds = [
        Testbed(arguments.open_benchmark(b), protocol, by_name=isinstance(b, str)) for b in named
    ]
    specs = _with_baseline(given)
    scores = zero_cost.scores_in(need for spec in specs for need in spec.needs)
    for testbed in testbeds:
        testbed.side_tables = side_table.holding(testbed.benchmark, (), scores)
    population = None if architectures is None else _population(architectures, testbeds)
    plan = _Plan(
        design=Design(
            sampling=sampling,
            noise=noise,
            test_size=test_size,
            population=fingerprint_of(population) if population else None,
            population_size=len(population) if population else None,
        ),
        specs=_by_name("predictor label", [(s.label, s) for s in specs]),
        testbeds=_by_name("benchmark", [(t.benchmark.name, t) for t in testbeds]),
        sizes=sorted(set(counts)),
        seeds=arguments.seed_list(seeds),
        population=population,
        rerun=arguments.listed("rerun", () if rerun is None else rerun, arguments.MOST_METHODS),
        retry_failed=arguments.switch("retry_failed", retry_failed),
        skip_unmet=arguments.switch("skip_unmet", skip_unmet),
    )
    store, jobs = PredictorStore(out), arguments.whole("jobs", jobs, arguments.MOST_JOBS)
    plan.extend(store.read_manifest())
    parts: list[Portable[Any]] = [*plan.specs.values(), *plan.testbeds.values()]
    with executor_for(parts, jobs=jobs, scheduler=scheduler) as executor, store.writing():
        manifest = plan.extend(store.read_manifest())
        works = plan.missing(manifest, store)
        store.write_manifest(manifest)
        _run(works, executor, store, manifest, progress)
    return PredictorResults(store)


def _with_baseline(given: Sequence[PredictorLike]) -> list[PredictorSpec]:
    specs, baseline = list(map(PredictorSpec.of, given)), PredictorSpec(BASELINE)
    for spec in specs:
        if spec.label == BASELINE:
            if spec.optimizer is not baseline.optimizer:
                raise InputError(f"the label {BASELINE!r} is the baseline's; choose another")
            return specs
    return [*specs, baseline]


def _by_name(kind: str, pairs: Sequence[tuple[str, Any]]) -> dict[str, Portable[Any]]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise InputError(
                f"the {kind} {name!r} is given {count} times; give it once or, "
                "if they differ, name them apart"
            )
    found = {}
    for name, part in pairs:
        code = (
            (type(part.benchmark), type(part.space.unrestricted)) if kind == "benchmark" else None
        )
        found[name] = Portable(part, f"{kind.split()[0]} {name!r}", also=code)
    return found


def _population(
    given: Iterable[Architecture | str], testbeds: Sequence[Testbed]
) -> list[Architecture]:
    listed, found = arguments.listed("architectures", given, MOST_LISTED), []
    for space in (testbed.space for testbed in testbeds):
        own = [as_architecture(space, each) for each in listed]
        for wrong in (each for each in own if not space.is_valid(each)):
            raise InputError(f"architectures: {quoted(wrong)} is not one of {space.name!r}")
        found.append(sorted({tuple(map(int, space.canonical(each))) for each in own}))
    if not found[0] or any(each != found[0] for each in found):
        raise InputError("architectures must list some that all of the benchmarks have")
    return found[0]


@dataclass(frozen=True, kw_only=True)
class _Plan:
    design: Design
    specs: Mapping[str, Portable[PredictorSpec]]
    testbeds: Mapping[str, Portable[Testbed]]
    sizes: Sequence[int]
    seeds: Sequence[int]
    population: Sequence[Architecture] | None
    rerun: Sequence[str]
    retry_failed: bool
    skip_unmet: bool

    def asked(self) -> dict[tuple[str, str], list[int]]:
        """Return the sizes by predictor and benchmark, or refuse what cannot run."""
        if (
            runs := len(self.specs) * len(self.testbeds) * len(self.sizes) * len(self.seeds)
        ) > MOST_RUNS:
            raise InputError(f"the study has {runs:,} runs, over the limit of {MOST_RUNS:,}")
        asked = {}
        for name, portable in self.testbeds.items():
            testbed = portable.get()
            tests, most = split_sizes(self.design, testbed.benchmark, self.sizes[-1])
            sizes = [size for size in self.sizes if size <= most and tests >= _FEWEST_TESTS]
            if len(sizes) < len(self.sizes) and not self.skip_unmet:
                raise InputError(
                    f"{name} has too few architectures for {self.sizes[-1]:,} labels beside "
                    f"{max(tests, _FEWEST_TESTS):,} tests; ask for fewer, or leave out what "
                    "does not fit with --skip-unmet (in Python, skip_unmet=True)"
                )
            for label, spec in self.specs.items():
                if not (self.skip_unmet or label == BASELINE):
                    refuse_unmet(spec.get(), testbed)
                if sizes and fits(spec.get(), testbed):
                    asked[label, name] = sizes
        for label in self.specs.keys() - {BASELINE, *(label for label, _ in asked)}:
            raise InputError(
                f"predictor {label!r} can run on none of the benchmarks; "
                "without skip_unmet, the refusal says why"
            )
        return asked

    def extend(self, stored: PredictorManifest | None) -> PredictorManifest:
        """Return the manifest with this plan added, or refuse a study that it does not fit."""
        stored = stored or PredictorManifest(design=self.design)
        if changes := extension.differences(dict(stored.design), dict(self.design)):
            raise InputError(
                f"the folder holds a study of another design: {'; '.join(changes)}. "
                "Repeat its design, or choose another folder"
            )
        for label in self.rerun:
            choose("predictor to rerun", label, self.specs)
        records = [method_record(spec.get()) for spec in self.specs.values()]
        benchmarks = {record.name: record for record in stored.benchmarks}
        for name, testbed in self.testbeds.items():
            record = testbed.get().record()
            extension.refuse_other_data(known := benchmarks.get(name, record), record)
            ran = {request.predictor for request in stored.requests if request.benchmark == name}
            earlier = [each for each in stored.predictors if each.label in ran]
            benchmarks[name] = united(known, record, earlier, records)
        predictors = {record.label: record for record in stored.predictors}
        for new in records:
            predictors[new.label] = self._record(predictors.get(new.label), new)
        requests = {
            (r.predictor, r.benchmark, r.size): r.seeds
            for r in stored.requests
            if r.predictor not in self.rerun
        }
        for (label, name), sizes in self.asked().items():
            for size in sizes:
                requests[label, name, size] = [*requests.get((label, name, size), ()), *self.seeds]
        listed = (
            Request(predictor=label, benchmark=name, size=size, seed_ranges=seed_ranges(seeds))
            for (label, name, size), seeds in requests.items()
        )
        return stored.model_copy(
            update={
                "predictors": tuple(predictors.values()),
                "benchmarks": tuple(benchmarks.values()),
                "requests": tuple(listed),
            }
        )

    def _record(self, old: MethodRecord | None, new: MethodRecord) -> MethodRecord:
        if old is None:
            return new
        if new.label in self.rerun:
            return new.model_copy(update={"generation": old.generation + 1})
        changes = extension.declared_changes(old, new)
        was, now = ([code_of(part) for part in record.with_inner()] for record in (old, new))
        if changes or was != now:
            raise InputError(
                f"the folder holds runs of another {new.label!r}: "
                f"{'; '.join(changes) or 'its code has changed'}. Give it a new label, or run it "
                f"afresh with --rerun {new.label!r} (in Python, rerun=[...])"
            )
        return new.model_copy(update={"generation": old.generation})

    def missing(self, manifest: PredictorManifest, store: PredictorStore) -> list[SplitWork]:
        """Return the work that is left: one predictor at a time, unless trainings are real."""
        done = {
            k for k, run in store.runs(manifest).items() if not (run.error and self.retry_failed)
        }
        generations = {record.label: record.generation for record in manifest.predictors}
        asked, works = self.asked(), []
        for name, testbed in self.testbeds.items():
            live = testbed.get().benchmark.kind == "live"
            for seed in self.seeds:
                assignments = []
                for label, spec in self.specs.items():
                    sizes = [
                        n
                        for n in asked.get((label, name), ())
                        if (label, name, n, seed) not in done
                    ]
                    assignments += [Assignment(spec, tuple(sizes), generations[label])] * bool(
                        sizes
                    )
                works += [
                    SplitWork(
                        testbed=testbed,
                        design=self.design,
                        population=self.population,
                        seed=seed,
                        assignments=tuple(group),
                        trains=live or uses_trainer(group[0].spec.get()),
                    )
                    for group in ([assignments] if live else [[each] for each in assignments])
                    if group
                ]
        return works


def _run(
    works: Sequence[SplitWork],
    executor: Executor,
    store: PredictorStore,
    manifest: PredictorManifest,
    progress: bool,
) -> None:
    from tqdm.auto import tqdm

    total = sum(len(assignment.sizes) for work in works for assignment in work.assignments)
    failed, said = 0, set[str]()
    with tqdm(total=total, unit="run", disable=not progress, mininterval=0.5) as bar:
        for finished in _dispatch(works, executor):
            key = provenance.environment_key(finished.environment)
            if key not in manifest.environments:
                environments = {**manifest.environments, key: finished.environment}
                manifest = manifest.model_copy(update={"environments": environments})
                store.write_manifest(manifest)
            store.add(finished.runs)
            bar.update(len(finished.runs))
            failed += sum(run.error is not None for run in finished.runs)
            for message in set(finished.warnings) - said:
                warnings.warn(message, stacklevel=3)
                said.add(message)
    if failed:  # since pandas would leave their NaN out of a mean without a word
        warnings.warn(
            f"{failed:,} of {total:,} runs failed; see status and error in scores()", stacklevel=3
        )


def _dispatch(works: Sequence[SplitWork], executor: Executor) -> Iterator[Finished]:
    """Get all work done. A predictor is blamed when it has ended a process twice on its own."""
    waiting, deaths = deque(works), Counter[int]()
    for work, result in executor.drain(waiting):
        if isinstance(result, Finished):
            yield result
        elif isinstance(result, Crashed) and len(work.assignments) > 1:
            waiting += [replace(work, assignments=(assignment,)) for assignment in work.assignments]
        elif isinstance(result, Crashed) and deaths[id(work.assignments[0])]:
            yield work.crashed(f"the run ended its process twice ({result.detail})")
        else:
            deaths[id(work.assignments[0])] += isinstance(result, Crashed)
            waiting.append(work)
