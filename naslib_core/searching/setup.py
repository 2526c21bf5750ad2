"""What a search is: checked when a caller gives it, and compared with what its folder holds."""

from __future__ import annotations

import copy
import difflib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import naslib_core
from naslib_core.benchmark import Benchmark, Budget
from naslib_core.benchmark.function import costly_measures
from naslib_core.benchmark.gate import Gate
from naslib_core.errors import InputError, quoted
from naslib_core.harness.method_record import uses_trainer
from naslib_core.harness.plan import offers
from naslib_core.harness.testbed import Testbed
from naslib_core.optimizer import NEEDS, Optimizer
from naslib_core.registry import catalog
from naslib_core.registry.lookup import get_space
from naslib_core.registry.method import Method, MethodLike
from naslib_core.searching.training import Measures, checked_measures, from_training
from naslib_core.searching.trial import as_json
from naslib_core.space import Space, as_space, signature_of
from naslib_core.store import search_events as events
from naslib_core.store.search_log import COLUMNS, SearchLog
from naslib_core.store.space_json import describe_space, rebuild_space
from naslib_core.study import arguments

DEFAULT_METHOD = "graph-bo"
MOST_GIVEN = 10_000

_REMEDIES = {"fidelities": "give epochs= above 1", "objectives": "give objectives="}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments that ``search`` and ``Search`` share, as they were given."""

    maximize: bool | None = None
    budget: Budget | None = None
    method: MethodLike = DEFAULT_METHOD
    epochs: int | None = None
    seed: int = 1
    workers: int = 1
    measures: Measures | None = None
    limits: Mapping[str, float | str] | None = None
    objectives: Iterable[str] = ()
    start_from: Any = ()
    keep: str = "all"


class Setup:
    """A search's testbed and method. Making one refuses every wrong call, and writes nothing.

    ``given`` holds the texts of the architectures in ``start_from``.
    """

    def __init__(self, target: Any, options: Options, *, driven: bool = False) -> None:
        if options.budget is None:
            raise InputError("a search needs a budget, such as budget=nas.Budget(evaluations=50)")
        if options.keep not in ("all", "best"):
            raise InputError(f"keep={quoted(options.keep)} must be 'all' or 'best'")
        own = not isinstance(target, Benchmark)
        fidelity = None if own or options.epochs is None else options.epochs
        protocol = arguments.protocol(
            options.budget,
            "run",
            None if fidelity is None else arguments.whole("epochs", fidelity, 2**31 - 1),
            options.objectives,
            options.workers,
            options.limits,
        )
        wanted = list(dict.fromkeys([*protocol.limits, *protocol.objectives]))
        benchmark = _of_space(target, options, wanted) if own else _extended(target, options)
        for name in {*wanted, *benchmark.costly_measures} & {*COLUMNS}:
            raise InputError(f"a measure cannot be called {name!r}, a name that is in use")
        self.testbed = testbed = Testbed(benchmark, protocol)
        self.method = method = Method.of(options.method)
        self._refuse_unmet(own=own)
        self.given = self._given(options.start_from)
        self.begin = events.Begin(
            format_version=events.FORMAT_VERSION,
            library=naslib_core.__version__,
            name=benchmark.name,
            fingerprint=None if own else benchmark.fingerprint,
            space=events.StoredSpace(
                name=benchmark.space.name,
                signature=signature_of(benchmark.space),
                described=describe_space(benchmark.space) if own else None,
            ),
            metric=benchmark.metric,
            epochs=testbed.top,
            seed=arguments.whole("seed", options.seed, 2**63 - 1, 0),
            method=events.StoredMethod(
                label=method.label,
                name=method.name or method.optimizer.__name__,
                registered=method.name is not None,
                settings=as_json(dict(method.config)),
                given=tuple(method.given),
                revision=method.revision,
                uses_trainer=uses_trainer(method),
                inherits="morphisms" in method.needs,
            ),
            plan=events.SearchPlan.model_validate(
                {"budget": protocol.budget, "workers": protocol.workers, "keep": options.keep}
            ),
            functions=tuple(benchmark.costly_measures),
            limits=testbed.limits.bounds,
            limits_given=protocol.limits,
            objectives=protocol.objectives,
            driven=driven,
        )

    @property
    def observes(self) -> bool:
        """Whether the method takes results that it did not ask for."""
        return self.method.optimizer.observe is not Optimizer.observe

    def _refuse_unmet(self, *, own: bool) -> None:
        for need in sorted(self.method.needs):
            if not offers(self.testbed, need):
                remedy = "choose another method" + " or benchmark" * (not own)
                remedy = self.testbed.benchmark.obstacle(need) or remedy
                if own and need not in ("choices", "sources", "parameters"):
                    remedy = _REMEDIES.get(need, "run it as nas.search(benchmark, ...)")
                meaning = f" ({NEEDS[need]})" if need in NEEDS else ""
                raise InputError(
                    f"method {self.method.label!r} needs {need}{meaning}, which this search does "
                    f"not offer; {remedy}"
                )

    def _given(self, start_from: Any) -> list[str]:
        testbed, texts = self.testbed, []
        space, gate = testbed.benchmark.space, Gate(testbed.limits, lambda *_: None)
        configs = arguments.listed(
            "start_from", () if start_from is None else start_from, MOST_GIVEN
        )
        if configs and not self.observes:
            raise InputError(
                f"method {self.method.label!r} cannot take start_from, since it has no observe(); "
                "leave it out, or choose another method"
            )
        for place, config in enumerate(configs):
            if isinstance(config, Mapping) and not space.choices:
                config = config.get("architecture")
            try:
                parse = space.parse if isinstance(config, str) else space.from_values
                architecture = parse(config)
            except (InputError, TypeError) as error:
                raise InputError(f"start_from[{place}] is not in the space: {error}") from None
            text = space.format(architecture)
            if not testbed.space.is_valid(architecture) or gate.refuses(architecture, text):
                known = testbed.limits.taken.get(text)
                raise InputError(
                    f"start_from[{place}] is over the limits {testbed.limits.bounds}"
                    + f": it has {known}" * bool(known)
                )
            texts.append(text)
        return list(dict.fromkeys(texts))

    def differences(self, stored: events.Begin) -> Iterator[str]:
        """Say what makes a stored search another one than this."""
        new = self.begin
        if (stored.name, stored.fingerprint) != (new.name, new.fingerprint):
            source = f"the benchmark {stored.name} with fingerprint {stored.fingerprint}"
            yield f"it trains by {source if stored.fingerprint else 'a function'}"
            return
        old, fresh = ({row[0]: row for row in b.space.signature} for b in (stored, new))
        if changed := [name for name in {**old, **fresh} if old.get(name) != fresh.get(name)]:
            yield f"its space differs in {', '.join(changed[:5])}"
        elif list(old) != list(fresh):
            yield f"its space has the settings in the order {quoted(list(old))}"
        elif not old and stored.space.name != new.space.name:
            yield f"its space is {stored.space.name!r}"
        was, now = stored.method, new.method
        given = {*was.given, *now.given}
        if was.name != now.name or any(was.settings.get(k) != now.settings.get(k) for k in given):
            yield f"it has method={was.label!r}"
        for name, before, after in (
            ("maximize", stored.metric.maximize, new.metric.maximize),
            ("epochs", stored.epochs, new.epochs),
            ("seed", stored.seed, new.seed),
            ("measures", sorted(stored.functions), sorted(new.functions)),
            ("limits", stored.limits_given, new.limits_given),
            ("objectives", list(stored.objectives), list(new.objectives)),
        ):
            if before != after:
                yield f"it has {name}={before}"


def _of_space(space: Any, options: Options, wanted: list[str]) -> Benchmark:
    space = as_space(space)
    named = list(checked_measures(space, options.measures))
    for name in wanted:
        if name not in named and (close := difflib.get_close_matches(name, named, 1, 0.8)):
            raise InputError(
                f"there is no measure {name!r}; did you mean {close[0]!r}? If the training "
                f"returns it, add {name!r}: None to measures"
            )
    return from_training(
        lambda _: None,  # the session never trains
        space,
        maximize=options.maximize,
        epochs=1 if options.epochs is None else options.epochs,
        measures=dict.fromkeys(wanted) | dict(options.measures or {}),
    )


def _extended(benchmark: Benchmark, options: Options) -> Benchmark:
    if options.maximize not in (None, benchmark.metric.maximize):
        raise InputError(
            f"maximize={quoted(options.maximize)} contradicts the {benchmark.metric.name} of "
            f"{benchmark.name}; a benchmark brings its direction, so leave it out"
        )
    functions = costly_measures(
        benchmark.space, checked_measures(benchmark.space, options.measures)
    )
    for name in functions.keys() & {*benchmark.measures, *benchmark.costly_measures}:
        raise InputError(f"{benchmark.name} has the measure {name!r}; take it out of measures=")
    if functions:
        benchmark = copy.copy(benchmark)
        benchmark.costly_measures = {**benchmark.costly_measures, **functions}
    return benchmark


def stored_space(begin: events.Begin) -> Space | None:
    """Return a search's space, if its log or a plugin can make it again."""
    stored = begin.space
    if stored.described is not None:
        return rebuild_space(stored.described, stored.name)
    if not begin.fingerprint and stored.name in {e.name for e in catalog().entries("space")}:
        return get_space(stored.name)
    return None


def stored_setup(log: SearchLog) -> Setup:
    """Return the setup of a search that was opened by its folder alone, if it holds no code."""
    begin, method = log.begin, log.begin.method
    if begin.fingerprint is not None:
        raise InputError(
            f"{log.path} holds a search of the benchmark {begin.name}; go on with it by calling "
            "nas.search as before"
        )
    space = stored_space(begin)
    code = ["its space"] * (space is None) + ["its measures"] * bool(begin.functions)
    code += ["its method"] * (not method.registered)
    if code:
        raise InputError(
            f"asking for a trial in {log.path} needs your code for {' and '.join(code)}; open it "
            "in Python, with all the arguments that made it"
        )
    options = Options(
        maximize=begin.metric.maximize,
        budget=log.plan.budget,
        method=Method(method.name, **{key: method.settings[key] for key in method.given}),
        epochs=begin.epochs,
        seed=begin.seed,
        workers=log.plan.workers,
        limits=begin.limits_given,
        objectives=begin.objectives,
    )
    setup = Setup(space, options)
    for difference in setup.differences(begin):
        raise InputError(f"the search in {log.path} cannot be made again here: {difference}")
    return setup
