"""A plain ``GraphSpace`` as JSON, so that a table of a user's space opens without their code."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from naslib_core.space import Choice, Float, Graph, GraphSpace, Int, Op, Repeat, Space, When
from naslib_core.space.conditional import ConditionalSpace
from naslib_core.space.settings import Block, Requirement

_RANGES = {"Float": Float, "Int": Int}


def describe_space(space: Space) -> Any:
    """Return what ``rebuild_space`` needs, or ``None`` if JSON cannot hold the space."""
    if not isinstance(space, GraphSpace) or space.constraints:
        return None
    try:
        if type(space) is ConditionalSpace:
            return {"settings": _block(space.root, space.choices)}
        return _encoded(_parts(space)) if type(space) is GraphSpace else None
    except TypeError:
        return None


def _parts(space: GraphSpace) -> tuple[Any, ...]:
    template = space.template
    return (
        tuple(template.graph.items()),
        tuple((node, tuple(data.items())) for node, data in template.nodes(data=True)),
        tuple((x, y, tuple(data.items())) for x, y, data in template.edges(data=True)),
        tuple(choice.name for choice in space.choices),
    )


def _block(block: Block, choices: tuple[Choice, ...]) -> list[dict[str, Any]]:
    def wanted(requirement: Requirement) -> Any:
        values, indices = choices[requirement.position].values, requirement.indices
        if isinstance(indices, range):
            kind = Int if isinstance(values, Int) else Float
            return _encoded(kind(values[indices[0]], values[indices[-1]]))
        return _encoded(tuple(values[index] for index in sorted(indices)))

    return [
        {
            "key": setting.key,
            "choice": _encoded(choices[setting.position]),
            "when": [[r.key, wanted(r)] for r in setting.requirements],
            "block": _block(setting.blocks[0], choices) if setting.blocks else None,
        }
        for setting in block.settings
    ]


def _settings(described: list[dict[str, Any]]) -> Any:
    settings = {}
    for entry in described:
        choice = _decoded(entry["choice"])
        values: Any = Choice(entry["key"] or choice.name, choice.values, ordered=choice.ordered)
        if entry["block"] is not None:
            values = Repeat(_settings(entry["block"]), choice.values.low, choice.values.high)
        for key, wanted in reversed(entry["when"]):
            listed = isinstance(wanted, list)
            values = When(
                {key: frozenset(_decoded(wanted)) if listed else _decoded(wanted)}, values
            )
        settings[entry["key"]] = values
    return settings.get("", settings)


def rebuild_space(described: Any, name: str) -> GraphSpace:
    """Invert ``describe_space``."""
    import networkx as nx

    if isinstance(described, dict):
        return GraphSpace.from_choices(_settings(described["settings"]), name=name)
    attributes, nodes, edges, order = _decoded(described)
    template: Graph = nx.DiGraph()
    template.graph.update(attributes)
    template.add_nodes_from((node, dict(data)) for node, data in nodes)
    template.add_edges_from((x, y, dict(data)) for x, y, data in edges)
    return GraphSpace(template, name=name, order=order)


def _encoded(value: Any) -> Any:
    if type(value) is Choice:
        return {"name": value.name, "values": _encoded(value.values), "ordered": value.ordered}
    if type(value) in _RANGES.values():
        return {"range": type(value).__name__, **asdict(value)}
    if type(value) is Op:
        return asdict(value)
    if type(value) is tuple:
        return [_encoded(item) for item in value]
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise TypeError(f"JSON would not give a {type(value).__name__} back")


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    if "range" in value:
        return _RANGES[value["range"]](**{k: v for k, v in value.items() if k != "range"})
    if "values" in value:
        return Choice(value["name"], _decoded(value["values"]), ordered=value["ordered"])
    return Op(**value)
