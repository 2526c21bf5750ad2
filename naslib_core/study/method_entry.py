"""A method as a study file names it, and as a stored study can name it again."""

from __future__ import annotations

import importlib.util
import pkgutil
import sys
import uuid
from pathlib import Path
from typing import Any, Literal, Self

import pydantic

from naslib_core.errors import InputError
from naslib_core.harness.method_source import OWN_MODULE, imported_sources
from naslib_core.registry.method import Method
from naslib_core.registry.predictor import PredictorSpec
from naslib_core.store.manifest import MethodRecord


class StrictTable(pydantic.BaseModel):
    """A TOML table, whose values have their types already."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True)


class MethodEntry(StrictTable):
    """A registered ``name``, a ``class`` in a Python ``file``, or a ``class`` as ``module:name``.

    ``wraps`` holds the settings that are themselves methods or, with that ``kind``, predictors.
    ``unset`` lists settings that are ``None``, which TOML cannot write. ``seeds`` stops a dear
    method after that many seeds.
    """

    kind: Literal["method", "predictor"] = "method"
    name: str | None = None
    file: str | None = None
    optimizer: str | None = pydantic.Field(None, alias="class")
    label: str | None = None
    settings: dict[str, Any] = {}
    unset: list[str] = []
    wraps: dict[str, MethodEntry] = {}
    seeds: pydantic.PositiveInt | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        return {"name": given} if isinstance(given, str) else given

    @pydantic.model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if (self.name is None) == (self.optimizer is None) or (self.file and self.name):
            raise ValueError("a method has either a name, or a class and perhaps a file")
        return self

    def method(self, folder: Path) -> Method:
        """Build the method. ``file`` counts from the folder, and its code is run."""
        settings = self.settings | dict.fromkeys(self.unset)
        settings |= {key: inner.method(folder) for key, inner in self.wraps.items()}
        if "label" in settings:
            raise InputError("label belongs beside a method's settings, not among them")
        optimizer = self._optimizer(folder) if self.name is None else self.name
        kind = Method if self.kind == "method" else PredictorSpec
        return kind(optimizer, label=self.label, **settings)

    def _optimizer(self, folder: Path) -> Any:
        try:
            if self.file is None:
                return pkgutil.resolve_name(str(self.optimizer))
            return getattr(_run_file(folder / self.file), str(self.optimizer))
        except (Exception, SystemExit) as error:
            where = f" from {self.file}" if self.file else ""
            raise InputError(
                f"cannot load the class {self.optimizer!r}{where}: {type(error).__name__}: {error}"
            ) from error


def _run_file(path: Path) -> object:
    spec = importlib.util.spec_from_file_location(f"{path.stem}_{uuid.uuid4().hex}", path)
    if spec is None or spec.loader is None:
        raise ImportError("it is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent.absolute()) not in sys.path:
        sys.path.append(str(path.parent.absolute()))  # for the modules beside it
    spec.loader.exec_module(module)
    # Python loads a name once, so two copies of a project would both run the first one's helpers.
    for name, loaded in imported_sources(_source(path)).items():
        beside = path.parent / f"{name.replace('.', '/')}.py"
        if beside.is_file() and _source(beside).strip() != loaded.strip():
            raise ImportError(
                f"it would run another module {name!r} than {beside}, since Python has loaded "
                "one of that name already; rename one of the two"
            )
    return module


def _source(path: Path) -> str:
    return importlib.util.decode_source(path.read_bytes())


def entry_for(record: MethodRecord, files: dict[str, str]) -> MethodEntry:
    """Return the entry that rebuilds a stored method, and add the ``files`` that it needs."""
    wraps = {str(inner.role): entry_for(inner, files) for inner in record.wraps}
    plain = {key: value for key, value in record.settings.items() if key not in wraps}
    fields: dict[str, Any] = {
        "kind": record.kind,
        "label": record.label,
        "settings": {key: value for key, value in plain.items() if value is not None},
        "unset": [key for key, value in plain.items() if value is None],
        "wraps": wraps,
    }
    if record.name is not None:
        fields["name"] = record.name
    elif record.distribution is not None:
        fields["class"] = record.reference
    elif record.source:
        if not all(part.isidentifier() for name in record.source for part in name.split(".")):
            raise InputError(f"the stored source of {record.label!r} has a bad module name")
        folder = f"methods/{len({Path(name).parts[1] for name in files}) + 1}"
        for module, text in record.source.items():
            files[f"{folder}/{module.replace('.', '/')}.py"] = text
        fields["file"] = f"{folder}/{OWN_MODULE}.py"
        fields["class"] = record.reference.replace(":", ".").rpartition(".")[2]
    else:
        raise InputError(f"the source of {record.label!r} could not be read when it ran")
    return MethodEntry.model_validate(fields)
