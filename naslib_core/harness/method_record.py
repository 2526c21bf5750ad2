"""What a study keeps about a method."""

from __future__ import annotations

from collections.abc import Iterator

import pydantic_core

from naslib_core.benchmark import fingerprint_of
from naslib_core.benchmark.zero_cost import scores_in
from naslib_core.errors import InputError
from naslib_core.execution.user_code import UserCode, distribution_of, is_own
from naslib_core.harness.method_source import method_source
from naslib_core.registry.method import Method
from naslib_core.store.manifest import MethodRecord


def method_record(method: Method, role: str | None = None) -> MethodRecord:
    """Describe a method, with those that it wraps."""
    optimizer, config = method.optimizer, method.optimizer.Config
    distribution, version = distribution_of(optimizer.__module__)
    tuned_on = optimizer.tuned_on
    try:
        settings = method.settings
    except pydantic_core.PydanticSerializationError as error:
        raise InputError(
            f"a setting of method {method.label!r} cannot be stored as JSON ({error}); "
            "use numbers, text, booleans, methods or lists of them"
        ) from None
    return MethodRecord(
        label=method.label,
        kind=method.kind,
        name=method.name,
        reference=f"{optimizer.__module__}:{optimizer.__qualname__}",
        settings=settings,
        defaults={
            name: pydantic_core.to_jsonable_python(field.default, fallback=str)
            for name, field in config.model_fields.items()
            if field.default is not pydantic_core.PydanticUndefined
        },
        components=tuple(
            name
            for name, mark in config.components().items()
            if getattr(method.config, name) != mark.off
        ),
        tunables=tuple(config.tunables()),
        needs=tuple(sorted(method.needs)),
        revision=method.revision,
        source_hash=source_hash(method),
        distribution=distribution,
        version=version,
        bibtex=optimizer.bibtex,
        notes=tuple(optimizer.notes_with(method.config)),
        replays=method.replays,
        source={} if distribution else method_source(optimizer),
        tuned_on=(tuned_on,) if isinstance(tuned_on, str) else tuple(tuned_on),
        tuning_evaluations=optimizer.tuning_evaluations,
        wraps=tuple(method_record(v, key) for key, v in method.config if isinstance(v, Method)),
        role=role,
    )


def with_inner(method: Method) -> Iterator[Method]:
    """Yield a method and all that it wraps."""
    yield method
    for inner in method.inner:
        yield from with_inner(inner)


def uses_trainer(method: Method) -> bool:
    """Say whether a method may do work beside its trials: on the trainer, or for scores."""
    return bool(method.needs & {"trainer", "morphisms"} or scores_in(method.needs))


def source_hash(method: Method) -> str:
    """Return a hash of a method's code and of the values that it names.

    It is empty for a library's method that declares a revision, which refactoring leaves alone.
    """
    module = method.optimizer.__module__
    if method.revision is not None and not is_own(module):
        return ""
    code = UserCode([method.optimizer], packages=[module.partition(".")[0]])
    digests = code.digests(named_only=True)
    inherited = [vars(base).get("revision") for base in method.optimizer.__mro__]
    named = sorted((key.name, digest.text) for key, digest in digests.items())
    return fingerprint_of(named, code.digest(method.optimizer).text, list(map(repr, inherited)))
