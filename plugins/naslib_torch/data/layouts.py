"""Which axis of a user's images or signals holds the channels."""

from __future__ import annotations

from typing import get_args

from naslib_core.errors import InputError, quoted
from naslib_torch.data.splits import Layout

_COLOURS = (1, 3, 4)


def layout_of(shape: tuple[int, ...], stated: str | None) -> Layout:
    """Return the layout that is stated or, failing that, the one that an example plainly has."""
    if stated is None:
        return _evident(shape)
    known: tuple[Layout, ...] = get_args(Layout)
    for layout in known:
        if layout == str(stated).replace("_", "-"):
            return "channels-first" if len(shape) == 1 and layout != "no-channels" else layout
    raise InputError(f"layout={quoted(stated)} is unknown; choose from {', '.join(known)}")


def _evident(shape: tuple[int, ...]) -> Layout:
    first, *rest = shape
    if not rest:
        return "channels-first"
    last, most = rest[-1], max(_COLOURS)
    if len(rest) == 1:
        if first == 1 or first <= most < last or 4 * first <= last:
            return "channels-first"
    elif first < min(rest) or (last > most and (first <= most or first != rest[0] == last)):
        return "channels-first"
    elif len(rest) == 2 and first == rest[0] > most and last in _COLOURS:
        return "channels-last"
    raise InputError(
        f"the shape {shape} of an example does not show where its channels are; say it with "
        f"layout='channels-first' (there are {first}), layout='channels-last' (there are {last}) "
        "or layout='no-channels' (grey images or plain signals)"
    )
