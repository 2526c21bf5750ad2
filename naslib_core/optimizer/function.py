"""A plain function with its own loop, as an optimizer."""

from __future__ import annotations

import contextvars
import dis
import inspect
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

import pydantic
from greenlet import getcurrent, greenlet

from naslib_core.errors import InputError, quoted
from naslib_core.optimizer.base import Optimizer
from naslib_core.optimizer.config import Config
from naslib_core.optimizer.messages import Observation, Trial
from naslib_core.space import Architecture

_DECLARATIONS = ("needs", "bibtex", "tuned_on", "tuning_evaluations", "revision")


class FunctionOptimizer(Optimizer):
    """Runs ``function(problem, evaluate, **settings)`` in a greenlet, which needs no thread.

    ``evaluate`` suspends the function until its trials are told. An architecture that the function
    returns is its answer.
    """

    function: ClassVar[Callable[..., Architecture | None]]

    def setup(self) -> None:
        self._unasked: deque[Trial] = deque()
        self._results: dict[Trial, Observation] = {}
        self._awaited = 0
        self._latest: dict[Architecture, Trial] = {}
        self._answer: Architecture | None = None
        self._loop = greenlet(self._run)
        self._loop.gr_context = contextvars.copy_context()
        self._loop.switch()

    def _run(self) -> None:
        self._answer = type(self).function(self.problem, self.evaluate, **dict(self.config))

    def evaluate(
        self,
        architecture: Architecture | Iterable[Architecture],
        fidelity: int | None = None,
        *,
        resume: bool = False,
        log: Any = None,
    ) -> Any:
        """Train an architecture and return its ``Observation``, or a list of them for a list.

        Args:
            architecture: One architecture, or a list that the workers train side by side.
            fidelity: One of ``problem.fidelities``; by default the highest.
            resume: Continue each architecture's latest training, if it has one.
            log: Values to store with the trial, by name. For a list of architectures, a list of
                such mappings, or one that goes with each of them.
        """
        if isinstance(architecture, tuple) and not (
            architecture and type(architecture[0]) is tuple
        ):
            trial = self._queue(architecture, fidelity, resume, log)
            self._loop.parent.switch()  # type: ignore[union-attr]
            return self._results.pop(trial)
        batch: list[Any] = list(architecture)
        logs = [log] * len(batch) if log is None or isinstance(log, Mapping) else log
        if len(logs) != len(batch):
            raise InputError(f"log= has {len(logs)} entries for {len(batch)} architectures")
        pairs = zip(batch, logs, strict=True)
        trials = [self._queue(each, fidelity, resume, its_log) for each, its_log in pairs]
        if trials:
            self._loop.parent.switch()  # type: ignore[union-attr]
        return [self._results.pop(trial) for trial in trials]

    def _queue(self, architecture: Any, fidelity: int | None, resume: bool, log: Any) -> Trial:
        earlier = self._latest.get(architecture) if resume else None
        trial = Trial(architecture, fidelity=fidelity, resume=earlier, log=log)
        self._unasked.append(trial)
        self._awaited += 1
        return trial

    def ask(self) -> Trial | None:
        return self._unasked.popleft() if self._unasked else None

    def tell(self, trial: Trial, observation: Observation) -> None:
        self._results[trial] = observation
        if trial.fidelity is not None:
            self._latest[trial.architecture] = trial
        self._awaited -= 1
        if not self._awaited:
            self._loop.parent = getcurrent()  # a wrapper may itself be a function
            self._loop.switch()

    def incumbent(self) -> Architecture | None:
        return self._leader if self._answer is None else self._answer

    def teardown(self) -> None:
        if not self._loop.dead:  # unwinding it runs its finally blocks
            self._loop.parent = getcurrent()
            self._loop.throw()


def optimizer_of(function: Callable[..., Any]) -> type[Optimizer]:
    """Return a function as an optimizer class. Its further parameters are the settings."""
    name, signature = function.__name__, inspect.signature(function)
    settings = list(signature.parameters.values())[2:]
    try:
        signature.bind(None, None, **{setting.name: None for setting in settings})
    except TypeError:
        raise InputError(
            f"{quoted(name)} is not a method; a function takes (problem, evaluate), "
            "and then any settings by name"
        ) from None
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        raise InputError(f"{quoted(name)} must be a plain function that calls evaluate(...)")
    fields: dict[str, Any] = {s.name: _field(s) for s in settings}
    members = declarations_of(function)
    config = pydantic.create_model(
        "Config", __base__=Config, __module__=members["__module__"], **fields
    )
    members |= {"function": staticmethod(function), "Config": config}
    if not any(step.opname.startswith("RETURN") for step in dis.get_instructions(function)):
        members["incumbent"] = Optimizer.incumbent  # it names no answer, so none is asked for
    config.__qualname__ = f"{function.__qualname__}.<locals>.Config"
    return type(name, (FunctionOptimizer,), members)


def declarations_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Return what a class that stands for a function takes over from it."""
    keys = (*_DECLARATIONS, "__qualname__", "__doc__")
    declared = {key: getattr(function, key) for key in keys if hasattr(function, key)}
    return declared | {"__module__": function.__module__ or "<string>"}  # exec() may set none


def _field(setting: inspect.Parameter) -> tuple[Any, Any]:
    """Return a setting's type and default. Without an annotation it has its default's type."""
    default = ... if setting.default is setting.empty else setting.default
    plain = type(getattr(default, "default", default))
    unannotated = plain if plain in (bool, int, float, str) else Any
    return unannotated if setting.annotation is setting.empty else setting.annotation, default
