"""Loading the installed plugins, so that a broken one harms no other."""

from __future__ import annotations

import contextlib
import functools
import sys
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib import metadata
from typing import Any

import pluggy

from naslib_core.errors import InputError
from naslib_core.registry.catalog import KINDS, Entry, Registry, unknown

GROUP = "naslib"
DISTRIBUTION = "naslib-core"

hookimpl = pluggy.HookimplMarker(GROUP)
_hookspec = pluggy.HookspecMarker(GROUP)


class Hooks:
    """What a plugin's module may implement, under ``@hookimpl``."""

    @_hookspec
    def naslib_register(self, registry: Registry) -> None:
        """Register methods, predictors, spaces, benchmarks, suites and data sources.

        Args:
            registry: What to register them with.
        """

    @_hookspec
    def naslib_run_finished(self, run: Mapping[str, Any]) -> None:
        """Observe a run once it is stored. It is called in the main process.

        Args:
            run: The run's row of ``Results.final()``.
        """


@dataclass(frozen=True)
class Plugin:
    """An installed plugin, and what is wrong with it."""

    name: str
    distribution: str
    version: str
    problems: tuple[str, ...] = ()

    @property
    def owner(self) -> str:
        """The plugin as messages name it."""
        return f"{self.name!r} ({self.distribution} {self.version})"


class Catalog:
    """Everything that the plugins behind these entry points register.

    When two claim a name, a built-in keeps it. Between other plugins nobody does, since which
    one ran would depend on what else is installed.
    """

    def __init__(self, entry_points: Iterable[metadata.EntryPoint]) -> None:
        self._manager = pluggy.PluginManager(GROUP)
        self._manager.add_hookspecs(Hooks)
        self._entries: dict[str, dict[str, Entry]] = {kind: {} for kind in KINDS}
        self._clashes: dict[tuple[str, str], str] = {}
        self._problems: dict[str, list[str]] = {}
        self._plugins: dict[str, Plugin] = {}
        self._versions: dict[int, tuple[str, str]] = {}
        found = [(self._plugin(point), point) for point in entry_points]
        found.sort(key=lambda pair: (pair[0].distribution != DISTRIBUTION, pair[0].owner))
        for plugin, point in found:
            if plugin.owner not in self._plugins:
                self._plugins[plugin.owner] = plugin
                self._problems[plugin.owner] = []
                # What a plugin prints as it loads must not end up in `naslib list --json`.
                with contextlib.redirect_stdout(sys.stderr):
                    entries = self._load(plugin, point)
                for entry in entries:
                    self._admit(entry)

    def _plugin(self, point: metadata.EntryPoint) -> Plugin:
        if point.dist is None:
            return Plugin(point.name, "unknown", "unknown")
        if id(point.dist) not in self._versions:  # parsing a distribution's metadata is slow
            named = ("unknown", "unknown")
            with contextlib.suppress(Exception):  # damaged metadata must not stop the other plugins
                fields = point.dist.metadata
                named = (fields["Name"] or "unknown", fields["Version"] or "unknown")
            self._versions[id(point.dist)] = named
        return Plugin(point.name, *self._versions[id(point.dist)])

    def _load(self, plugin: Plugin, point: metadata.EntryPoint) -> list[Entry]:
        registry = Registry(plugin.owner)
        try:
            module = point.load()
            alone = pluggy.PluginManager(GROUP)
            alone.add_hookspecs(Hooks)
            alone.register(module, name=plugin.owner)
            alone.check_pending()
            if not alone.get_hookcallers(module):
                raise InputError(f"{point.value} has no function marked with @hookimpl")
            alone.hook.naslib_register(registry=registry)
            self._manager.register(module, name=plugin.owner)
        except (Exception, SystemExit) as error:
            self._problems[plugin.owner].append(f"{type(error).__name__}: {error}")
            return []
        return registry.entries

    def _admit(self, entry: Entry) -> None:
        first = self._entries[entry.kind].setdefault(entry.name, entry)
        if first is entry:
            return
        earlier = self._clashes.get((entry.kind, entry.name))
        clash = earlier or f"{entry.kind} {entry.name!r} is registered by {first.owner}"
        clash += " twice" if entry.owner == first.owner else f" and by {entry.owner}"
        if self._plugins[first.owner].distribution == DISTRIBUTION:
            self._problems[entry.owner].append(f"{clash}; the built-in one is used")
            return
        self._clashes[entry.kind, entry.name] = clash
        for owner in {first.owner, entry.owner}:
            self._problems[owner].append(f"{clash}; neither is used")

    @property
    def plugins(self) -> list[Plugin]:
        """The installed plugins, built-ins first."""
        return [
            Plugin(plugin.name, plugin.distribution, plugin.version, tuple(self._problems[owner]))
            for owner, plugin in self._plugins.items()
        ]

    def examined(self, *, load: bool = False) -> list[Plugin]:
        """Return ``plugins``, with the faults of what strangers' references point at.

        Without ``load`` nothing is imported, so a module that is there but broken goes unseen.
        """
        faults: dict[str, list[str]] = {owner: [] for owner in self._plugins}
        with contextlib.redirect_stdout(sys.stderr):
            for entry in (entry for kind in KINDS for entry in self.entries(kind)):
                foreign = self._plugins[entry.owner].distribution != DISTRIBUTION
                if foreign and (fault := entry.fault(load=load)):
                    faults[entry.owner].append(fault)
        return [replace(p, problems=(*p.problems, *faults[p.owner])) for p in self.plugins]

    def entries(self, kind: str) -> list[Entry]:
        """Return the usable entries of a kind, by name."""
        named = sorted(self._entries[kind].items())
        return [entry for name, entry in named if (kind, name) not in self._clashes]

    def find(self, kind: str, name: str) -> Entry:
        """Return an entry, or raise an error that suggests one."""
        if (kind, name) in self._clashes:
            raise InputError(f"{self._clashes[kind, name]}; rename or uninstall one")
        if name not in self._entries[kind]:
            known = [*self._entries[kind]]
            if kind == "benchmark":
                if name in self._entries["suite"]:
                    raise InputError(
                        f"{name!r} is a suite, where one benchmark is needed. "
                        "See: naslib list suites"
                    )
                known += self._entries["suite"]
            error = unknown(kind, name, known)
            broken = [f"{p.owner}: {p.problems[0]}" for p in self.plugins if p.problems]
            if broken:
                raise InputError(f"{error}\nPlugins with problems: {'; '.join(broken)}")
            raise error
        return self._entries[kind][name]

    @property
    def observed(self) -> bool:
        """Whether any plugin wants to hear of finished runs."""
        return bool(self._manager.hook.naslib_run_finished.get_hookimpls())

    def announce(self, run: Mapping[str, Any]) -> None:
        """Tell each observer of a finished run. One that raises gets a warning."""
        for hook in self._manager.hook.naslib_run_finished.get_hookimpls():
            try:
                hook.function(*[dict(run) for _ in hook.argnames])
            except (Exception, SystemExit) as error:
                message = f"plugin {hook.plugin_name} failed on a finished run: {error!r}"
                warnings.warn(message, stacklevel=2)


@functools.cache
def catalog() -> Catalog:
    """Return the catalog of the installed plugins."""
    return Catalog(metadata.entry_points(group=GROUP))
