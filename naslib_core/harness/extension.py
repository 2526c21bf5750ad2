"""Whether new runs may join those that a study holds."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from naslib_core.errors import InputError
from naslib_core.harness import replay
from naslib_core.harness.method_record import uses_trainer
from naslib_core.harness.testbed import Testbed
from naslib_core.registry.method import Method
from naslib_core.store import shard
from naslib_core.store.manifest import (
    OLD_HASH,
    RULES_CHANGED,
    BenchmarkRecord,
    Manifest,
    MethodRecord,
    Protocol,
)
from naslib_core.store.study_store import DamagedShardError, StudyStore

REPLAY_SECONDS = 60.0
"""Stored runs of a method are replayed until their recorded overhead adds up to this."""

_EDITED = "its source code has changed, or a value that the code names"


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Say which values differ."""
    return [
        f"{name} was {old.get(name)} and is now {new.get(name)}"
        for name in {**old, **new}
        if name not in old or name not in new or old[name] != new[name]
    ]


def refuse_other_protocol(old: Protocol, new: Protocol) -> None:
    """Raise ``InputError`` unless two protocols are the same."""
    if old != old.current():
        raise InputError(
            f"the folder's study cannot be extended: {RULES_CHANGED}. Run it anew in another one"
        )
    if found := differences(*({**dict(p), "semantics": 0} for p in (old, new))):
        raise InputError(
            f"the folder holds a study with another protocol: {'; '.join(found)}. "
            "Repeat its protocol, or choose another folder"
        )


def refuse_other_data(old: BenchmarkRecord, new: BenchmarkRecord) -> None:
    """Raise ``InputError`` unless two records are of the same benchmark."""
    was, now = (f"{r.fingerprint} {r.card.edition}".strip() for r in (old, new))
    if old.fingerprint != new.fingerprint:
        change = f"its fingerprint was {was} and is now {now}"
    elif old.size and new.size and old.size != new.size:
        change = f"its space had {old.size:,} architectures and now has {new.size:,}"
    else:
        return
    raise InputError(
        f"the folder holds runs on other data or another pipeline of {old.name}: {change}. "
        "Choose another folder"
    )


def declared_changes(old: MethodRecord, new: MethodRecord) -> list[str]:
    """Compare settings and revisions. A setting that is new, and at its default, is no change."""
    roles = {inner.role for inner in (*old.wraps, *new.wraps)}
    added = {
        k for k, v in new.defaults.items() if k not in old.settings and new.settings.get(k) == v
    }
    found = differences(
        *({k: v for k, v in r.settings.items() if k not in roles | added} for r in (old, new))
    )
    if old.name != new.name and None not in (old.name, new.name):
        return [f"it was {old.name} and is now {new.name}"]
    if old.revision != new.revision and None not in (old.revision, new.revision):
        found.append(
            f"its revision was {old.revision} and is now {new.revision}, so it acts otherwise"
        )
    for was, now in itertools.zip_longest(old.wraps, new.wraps):
        found += declared_changes(was, now) if was and now else ["it wraps other methods"]
    return found


def _same_code(old: MethodRecord, new: MethodRecord) -> bool:
    if old.revision is not None and not new.source_hash:
        return old.name == new.name if old.name and new.name else old.reference == new.reference
    if not old.source_hash.startswith(OLD_HASH):
        return old.source_hash == new.source_hash
    was, now = ([ast.dump(ast.parse(text)) for text in r.source.values()] for r in (old, new))
    return (was, old.version) == (now, new.version)


def method_changes(
    store: StudyStore,
    stored: Manifest,
    method: Method,
    new: MethodRecord,
    testbeds: Mapping[str, Testbed],
    *,
    retrying: bool,
) -> list[str]:
    """Say how a method differs from the one whose runs are stored under its label.

    A library's method is known by its revision. The user's own is replayed on the stored runs, so
    what counts is how it acts. Only where that cannot be done is its code compared.
    """
    old = stored.method(method.label)
    if declared := declared_changes(old, new):
        return declared
    pairs = list(zip(old.with_inner(), new.with_inner(), strict=True))
    same_code = all(_same_code(*pair) for pair in pairs)
    if not method.replays or uses_trainer(method):
        return [] if same_code else [_EDITED]
    trusted = same_code and not any(part.source_hash for part in new.with_inner())
    experiments = [e for e in stored.experiments if e.method == method.label]
    # A live benchmark's fingerprint cannot cover the code of its space's constraints.
    wanted = [e for e in experiments if not trusted or _is_constrained(testbeds.get(e.benchmark))]
    if not same_code and any(e.benchmark not in testbeds for e in wanted):
        absent = ", ".join(e.benchmark for e in wanted if e.benchmark not in testbeds)
        return [f"{_EDITED}, and its runs can be checked only in a call that includes {absent}"]
    runs = (_runs(store, e.key, testbeds[e.benchmark]) for e in wanted if e.benchmark in testbeds)
    spent = 0.0
    for one_of_each in itertools.zip_longest(*runs):
        for testbed, run in filter(None, one_of_each):
            if run["status"] != "ok" and not (same_code or retrying):
                return [
                    f"{_EDITED}, and some of its runs failed (--retry-failed makes those again)"
                ]
            if run["status"] != "ok" and (
                run["ended"] in ("crash", "time limit") or not run["trials"]
            ):
                continue  # it might end this process too, or hang
            if run[shard.ANSWERS] is None and not _is_recorded(testbed):
                return [] if same_code else [_EDITED]
            found = replay.difference(testbed, method, run)
            if found and same_code and found != replay.difference(testbed, method, run):
                return []  # it does not repeat itself, so only its code can tell
            if found:
                cause = "the space's constraints have changed" if trusted else _EDITED
                return [f"{cause}: on {testbed.benchmark.name} with seed {run['seed']}, {found}"]
            spent += run["overhead_seconds"] + 2e-5 * run["trial_count"]
        if spent > REPLAY_SECONDS:
            break
    return []


def _is_constrained(testbed: Testbed | None) -> bool:
    if testbed is None or testbed.benchmark.kind == "table":
        return False
    return bool(getattr(testbed.benchmark.space, "constraints", ()))


def _is_recorded(testbed: Testbed) -> bool:
    """Say whether trials alone, as format 1 has them, hold all that a run was told."""
    benchmark, protocol = testbed.benchmark, testbed.protocol
    by_the_clock = protocol.workers > 1 or protocol.budget.axis != "evaluations"
    return benchmark.kind != "live" or not (by_the_clock or protocol.objectives)


def _runs(
    store: StudyStore, key: str, testbed: Testbed
) -> Iterator[tuple[Testbed, dict[str, Any]]]:
    for name in store.shards().get(key, ()):
        try:
            runs = shard.decode(store.read_shard(name), replay.COLUMNS)
        except DamagedShardError:
            continue
        for row in range(len(runs)):
            yield testbed, runs.slice(row, 1).to_pylist()[0]
