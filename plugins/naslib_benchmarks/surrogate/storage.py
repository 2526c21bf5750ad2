"""A surrogate as one ``.npz`` file: plain arrays, and a JSON header that says what they are."""

from __future__ import annotations

import json
import os
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from naslib_benchmarks.surrogate.benchmark import Features, Surrogate, Validation
from naslib_benchmarks.surrogate.features import ChoiceFeatures, CoordinateFeatures, SettingFeatures
from naslib_benchmarks.surrogate.models import Curve, Ensemble, Forest, Networks
from naslib_benchmarks.surrogate.nasbench301_features import OfficialFeatures
from naslib_benchmarks.surrogate.noise import Noise
from naslib_core import Card, Metric, fingerprint_of, get_space
from naslib_core.data import format_spec, replacing
from naslib_core.errors import InputError, MissingDataError
from naslib_core.space import Space, signature_of

FORMAT_VERSION = 1

_PARTS = {"forest": Forest, "networks": Networks, "scale": Curve, "noise": Noise}
_FEATURES: dict[str, Any] = {
    "choices": ChoiceFeatures,
    "settings": SettingFeatures,
    "nasbench301": OfficialFeatures,
}
_DAMAGE = (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error)


def save_surrogate(surrogate: Surrogate, path: str | os.PathLike[str]) -> Path:
    """Write a surrogate, whole or not at all.

    Args:
        surrogate: What ``fit_surrogate`` returned.
        path: The file to write. A study opens it as the benchmark ``surrogate:path=FILE``.

    Returns:
        The file's path.
    """
    features = surrogate.features
    kinds = {kind: name for name, kind in _FEATURES.items()}
    header = {
        "format_version": FORMAT_VERSION,
        "name": surrogate.name,
        "version": surrogate.version,
        "fingerprint": surrogate.fingerprint,
        "data_fingerprint": surrogate.data_fingerprint,
        "lineage": sorted(surrogate.lineage),
        "space": surrogate.space.name,
        "choices": _signature(surrogate.space),
        "features": kinds.get(type(features), "coordinates"),
        "width": features.width if isinstance(features, CoordinateFeatures) else None,
        "metric": asdict(surrogate.metric),
        "card": asdict(surrogate.card),
        "validation": list(map(asdict, surrogate.validation)),
        "extremes": surrogate.extremes,
    }
    arrays: dict[str, Any] = dict(surrogate.arrays())
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    if surrogate.trained_on is not None:
        arrays["trained_on"] = surrogate.trained_on
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)
    return target


def read_header(path: Path) -> dict[str, Any]:
    """Return what a surrogate's file says of itself, without reading its models."""
    if not path.is_file():
        raise MissingDataError(f"there is no surrogate file at {path}; save_surrogate writes one")
    try:
        with zipfile.ZipFile(path) as archive, archive.open("header.npy") as member:
            header: dict[str, Any] = json.loads(np.lib.format.read_array(member).tobytes())
        newer = header["format_version"] > FORMAT_VERSION
    except _DAMAGE as error:
        raise _damaged(path) from error
    if newer:
        raise InputError(
            f"{path} has surrogate format version {header['format_version']}, and this "
            f"naslib-core reads up to version {FORMAT_VERSION}; upgrade naslib-core"
        )
    return header


def load_surrogate(path: str | os.PathLike[str], *, space: Space | None = None) -> Surrogate:
    """Return the surrogate in a file that ``save_surrogate`` wrote.

    Args:
        path: The file.
        space: Its space. It is needed only where that is not registered.
    """
    surrogate = read_as(Surrogate, Path(path), space)
    if space is None:
        surrogate.origin = {"name": format_spec("surrogate", {"path": str(Path(path).resolve())})}
    return surrogate


def open_file(*, path: str | None = None) -> Surrogate:
    """Open the benchmark ``surrogate:path=FILE``."""
    if path is None:
        raise MissingDataError("name the file that save_surrogate wrote, as in surrogate:path=FILE")
    return load_surrogate(Path(str(path)).expanduser())


def read_as(kind: type[Surrogate], path: Path, space: Space | None = None) -> Surrogate:
    """Read a file into ``Surrogate`` or a subclass of it."""
    header = read_header(path)
    try:
        space = (space or get_space(header["space"])).unrestricted
    except InputError as error:
        raise InputError(
            f"{path} is a surrogate of the space {header['space']!r}, which is not registered; "
            "install its plugin, or pass the space as space="
        ) from error
    if _signature(space) != header["choices"]:
        raise InputError(f"{path} was fitted on a space with other choices than {space.name!r} has")
    models: dict[tuple[str, int], dict[str, dict[str, Any]]] = {}
    try:
        with np.load(path, allow_pickle=False) as arrays:
            trained_on = arrays.get("trained_on")
            for key in (key for key in arrays if "/" in key):
                target, length, part, field = key.split("/")
                parts = models.setdefault((unquote(target), int(length)), {})
                parts.setdefault(part, {})[field] = arrays[key]
        features: Features = (
            CoordinateFeatures(space, header["width"])
            if header["features"] == "coordinates"
            else _FEATURES[header["features"]](space)
        )
        surrogate = kind(
            header["name"],
            space,
            features,
            {
                key: Ensemble(**{part: _PARTS[part](**fields) for part, fields in parts.items()})
                for key, parts in models.items()
            },
            metric=Metric(**header["metric"]),
            card=Card(**{**header["card"], "notes": tuple(header["card"]["notes"])}),
            version=header["version"],
            data_fingerprint=header["data_fingerprint"],
            trained_on=trained_on,
            validation=[Validation(**figures) for figures in header["validation"]],
            extremes=header["extremes"],
        )
    except _DAMAGE as error:
        raise _damaged(path) from error
    surrogate.fingerprint = header["fingerprint"]
    surrogate.lineage |= set(header.get("lineage", ()))
    return surrogate


def _signature(space: Space) -> str:
    pairs = zip(signature_of(space), space.choices, strict=True)
    return fingerprint_of([[*entry, choice.ordered] for entry, choice in pairs])


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a surrogate that naslib-core wrote; fit or import it again"
    )
