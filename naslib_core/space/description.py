"""A space in words and as a JSON schema, for methods that prompt a language model."""

from __future__ import annotations

import inspect
import json
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from naslib_core.space.base import Space
from naslib_core.space.choice import Choice
from naslib_core.space.conditional import ConditionalSpace
from naslib_core.space.graph_space import GraphSpace
from naslib_core.space.ranges import Int
from naslib_core.space.settings import Block, Requirement, Setting

Schema = dict[str, Any]


def text_of(space: Space) -> str:
    """Return what ``Space.describe`` returns."""
    size, whole = space.known_size, space.unrestricted
    lines = [f"The space {space.name!r}" + (f" has {size:,} architectures." if size else ".")]
    if type(whole) not in (GraphSpace, ConditionalSpace) and type(whole).__doc__:
        lines.append(" ".join(inspect.cleandoc(type(whole).__doc__ or "").split("\n\n")[0].split()))
    if space.choices:
        lines += [
            "An architecture has these settings:",
            *_settings(_root(space), space.choices, ""),
        ]
    if isinstance(whole, GraphSpace) and not isinstance(whole, ConditionalSpace):
        lines += _wiring(whole)
    lines += _caveats(space)
    lines.append(f"An architecture is written like this: {_example(space)}")
    return "\n".join(lines)


def schema_of(space: Space) -> Schema:
    """Return what ``Space.json_schema`` returns."""
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": space.name}
    if not space.choices:
        return head | {"type": "string", "description": text_of(space)}
    schema = head | _object(_root(space), space.choices, 0)
    return schema | ({"description": " ".join(caveats)} if (caveats := _caveats(space)) else {})


def _root(space: Space) -> Block:
    whole = space.unrestricted
    if isinstance(whole, ConditionalSpace):
        return whole.root
    return Block("", tuple(Setting(c.name, i, ()) for i, c in enumerate(space.choices)), ())


def _example(space: Space) -> str:
    return space.format(space.sample(np.random.default_rng(1)))


def _caveats(space: Space) -> list[str]:
    whole, caveats = space.unrestricted, []
    ruled = not isinstance(whole, GraphSpace) or whole.constraints
    if space.choices and (ruled or type(whole).allows is not GraphSpace.allows):  # type: ignore[attr-defined]
        caveats.append("Further rules exclude some combinations of the settings.")
    if space is not whole and (space.known_size is None or space.known_size != whole.known_size):
        caveats.append("Not every architecture that fits this description may be available.")
    return caveats


def _as_json(choice: Choice, index: int) -> Any:
    """Return a value as JSON holds it or, where JSON cannot, its label."""

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {key: plain(part) for key, part in value.items()}
        value = value.item() if isinstance(value, np.generic) else value
        if type(value) in (str, int, bool, type(None)) or (
            type(value) is float and math.isfinite(value)
        ):
            return value
        raise TypeError

    try:
        return plain(choice.values[index])
    except TypeError:
        return choice._label(index)


def _one_of(choice: Choice, indices: Collection[int]) -> str:
    if isinstance(indices, range) and choice.range is not None:
        return f"from {choice.values[indices[0]]} to {choice.values[indices[-1]]}"
    listed = ", ".join(json.dumps(_as_json(choice, i), ensure_ascii=False) for i in sorted(indices))
    return f"one of {listed}" if len(indices) > 1 else listed


def _phrase(choice: Choice) -> str:
    bounds, span = _one_of(choice, range(len(choice.values))), choice.range
    if span is None:
        return bounds
    whole = isinstance(span, Int)
    steps = f" in steps of {span.step}" if span.step != (1 if whole else None) else ""
    return f"a {'whole ' * whole}number {bounds}{steps}{', on a logarithmic scale' * span.log}"


def _settings(block: Block, choices: Sequence[Choice], indent: str) -> Iterator[str]:
    for setting in block.settings:
        choice = choices[setting.position]
        tests = [
            f"{'the length of ' * r.counts}{r.key} is {_one_of(choices[r.position], r.indices)}"
            for r in setting.requirements
        ]
        head = f"{indent}- {setting.key or 'a value'}"
        head += f" (only when {' and '.join(tests)})" if tests else ""
        if setting.blocks:
            yield f"{head}: a list of {choice.values[0]} to {choice.values[-1]} entries, each with"
            yield from _settings(setting.blocks[0], choices, f"{indent}  ")
        else:
            yield f"{head}: {_phrase(choice)}"


def _wiring(space: GraphSpace) -> list[str]:
    """Say where on the graph each setting acts."""
    roles = {"op": "its operation", "parents": "its inputs", "present": "whether it exists"}

    def parts(attributes: dict[str, Any]) -> str:
        said = [
            f"{value.name} sets {roles.get(key, f'its {key}')}"
            if isinstance(value, Choice)
            else f"its operation is {value}"
            for key, value in attributes.items()
            if isinstance(value, Choice) or key == "op"
        ]
        return f": {', '.join(said)}" if said else ""

    template = space.template
    nodes = [f"- node {n}{parts(data)}" for n, data in template.nodes(data=True) if parts(data)]
    edges = [f"- edge {x} -> {y}{parts(data)}" for x, y, data in template.edges(data=True)]
    if not nodes and not any(map(parts, template.edges.values())):
        return []
    ends = [", ".join(map(str, template.graph[end])) for end in ("inputs", "outputs")]
    return [f"They act on a graph in which data flow from {ends[0]} to {ends[1]}:", *nodes, *edges]


def _object(block: Block, choices: Sequence[Choice], depth: int) -> Schema:
    properties = {setting.key: _property(setting, choices, depth) for setting in block.settings}
    rules = list(_rules(block, choices, depth))
    if "" in properties:
        return properties[""] | ({"allOf": rules} if rules else {})
    return {
        "type": "object",
        "properties": properties,
        "required": [setting.key for setting in block.settings if not setting.requirements],
        "additionalProperties": False,
    } | ({"allOf": rules} if rules else {})


def _property(setting: Setting, choices: Sequence[Choice], depth: int) -> Schema:
    choice = choices[setting.position]
    span = choice.range
    if span is None:
        return {"enum": [_as_json(choice, index) for index in range(len(choice.values))]}
    if setting.blocks:
        items = _object(setting.blocks[0], choices, depth + 1)
        return {"type": "array", "minItems": span.low, "maxItems": span.high, "items": items}
    whole = isinstance(span, Int)
    schema = {"type": "integer" if whole else "number", "minimum": span.low, "maximum": span.high}
    # multipleOf counts from 0, and validators test it in binary floating point.
    if whole and span.step > 1 and span.low % span.step == 0:
        schema["multipleOf"] = span.step
    elif span.step != (1 if whole else None) and len(span) <= 100:
        schema["enum"] = list(span)
    return schema | {"description": _phrase(choice)}


def _rules(block: Block, choices: Sequence[Choice], depth: int) -> Iterator[Schema]:
    """Yield a rule for each condition, in or below a block, whose outermost key is the block's."""

    def walk(inner: Block, path: tuple[str, ...]) -> Iterator[Schema]:
        for setting in inner.settings:
            if setting.requirements and min(r.depth for r in setting.requirements) == depth:
                yield _rule(setting, choices, depth, path)
            if setting.blocks:
                yield from walk(setting.blocks[0], (*path, setting.key))

    return walk(block, ())


def _rule(setting: Setting, choices: Sequence[Choice], depth: int, path: tuple[str, ...]) -> Schema:
    """Require a setting, which lies inside the repeats on ``path``, exactly when it is active."""

    def inside(key: str, schema: Schema) -> Schema:
        return {"properties": {key: {"items": schema}}} if key else {"items": schema}

    absent: Schema = {"not": {"required": [setting.key]}}
    for key in reversed(path):
        absent = inside(key, absent)
    present: Schema = {"required": [setting.key]}
    if path:
        present = inside(path[0], _rule(setting, choices, depth + 1, path[1:]))
    tests = [_test(r, choices[r.position]) for r in setting.requirements if r.depth == depth]
    return {"if": {"allOf": tests}, "then": present, "else": absent} if tests else present


def _test(requirement: Requirement, choice: Choice) -> Schema:
    indices = requirement.indices
    test: Schema
    if requirement.counts:
        lengths = [choice.values[index] for index in sorted(indices)]
        test = {"anyOf": [{"minItems": length, "maxItems": length} for length in lengths]}
    elif isinstance(indices, range):
        test = {"minimum": choice.values[indices[0]], "maximum": choice.values[indices[-1]]}
    else:
        test = {"enum": [_as_json(choice, index) for index in sorted(indices)]}
    return {"properties": {requirement.key: test}, "required": [requirement.key]}
