"""Patterns and suites: one word that stands for several benchmarks."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterable
from typing import TypeVar

from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.registry.discovery import catalog
from naslib_core.registry.spec import format_spec, parse_spec

Other = TypeVar("Other")

_FILE = re.compile(r"(?i)\.(arrow|csv|tsv|gz|txt|parquet|xlsx)$")


def expand_benchmarks(given: Iterable[str | Other]) -> list[str | Other]:
    """Replace each pattern and each suite in a list of benchmarks by the names that it stands for.

    A pattern has ``*``, ``?`` or ``[...]``, and matches live benchmarks only if it matches no
    others. Settings after a pattern or a suite go to each of its benchmarks. A benchmark that is
    already in the list is not added again. Anything else stays as it is.
    """
    items = list(given)
    groups = [_members(item) if isinstance(item, str) else None for item in items]
    seen = {_name(item) for item, group in zip(items, groups, strict=True) if group is None}
    expanded: list[str | Other] = []
    for item, group in zip(items, groups, strict=True):
        expanded += [item] if group is None else [name for name in group if name not in seen]
        seen.update(group or ())
    return expanded


def _name(item: object) -> object:
    return item if isinstance(item, str) else getattr(item, "name", None)


def _members(text: str, suite: str | None = None) -> list[str] | None:
    """Return what a pattern or a suite stands for, or ``None`` if the text is neither."""
    name = text.partition(":")[0].strip()
    benchmarks = {entry.name: entry for entry in catalog().entries("benchmark")}
    if name in benchmarks or ("=" not in text and _FILE.search(text)):
        return None
    if suite is None and name in {entry.name for entry in catalog().entries("suite")}:
        listed = catalog().find("suite", name).members
        found = [one for member in listed for one in _members(member, name) or [member]]
    elif suite is not None or set(name) & set("*?["):
        matches = [known for known in benchmarks if fnmatch.fnmatchcase(known, name)]
        found = [known for known in matches if "live" not in benchmarks[known].offers] or matches
        if not found:
            raise InputError(
                f"{quoted(name)}{f' of the suite {suite!r}' * bool(suite)} matches no benchmark"
                f"{did_you_mean(name.strip('*'), benchmarks)} See: naslib list benchmarks"
            )
    else:
        return None
    settings = parse_spec(text)[1]
    specs = (format_spec(base, own | settings) for base, own in map(parse_spec, found))
    return list(dict.fromkeys(specs))
