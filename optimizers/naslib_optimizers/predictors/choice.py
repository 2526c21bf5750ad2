"""A method's setting that names any predictor."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from pydantic import GetPydanticSchema
from pydantic_core import core_schema

import naslib_core as nas


def parser(*own: str) -> GetPydanticSchema:
    """Return the annotation that turns a name, a class or a function into a ``PredictorSpec``.

    The names in ``own`` stay text. They are the method's own parts, which its revision covers.
    """

    return parsed_by(lambda v: v if isinstance(v, str) and v in own else nas.PredictorSpec.of(v))


def parsed_by(parse: Callable[[Any], str | nas.PredictorSpec]) -> GetPydanticSchema:
    """Return the annotation of a setting that a function parses, and that is stored as text."""
    as_text = core_schema.plain_serializer_function_ser_schema(str)
    schema = core_schema.no_info_plain_validator_function(parse, serialization=as_text)
    return GetPydanticSchema(lambda *_: schema)


def spec_of(setting: str | nas.PredictorSpec) -> nas.PredictorSpec:
    """Return the predictor that such a setting names."""
    return _named(setting) if isinstance(setting, str) else setting


@functools.cache
def _named(name: str) -> nas.PredictorSpec:
    return nas.PredictorSpec(name)
