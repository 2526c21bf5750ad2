"""A space that a table or a limit has cut down treats its architectures as the whole one does."""

import numpy as np
import pytest

import naslib_core as nas
from naslib_core.space.limited import limited
from naslib_core.space.rows import RowSpace, pack

WHOLE = nas.GraphSpace.from_choices(
    {"optimizer": ["adam", "sgd"], "momentum": nas.When({"optimizer": "sgd"}, [0.0, 0.5, 0.9])}
)
ADAM, SGD, ABSENT = (0, 0), (1, 2), (1, 1)
PARTS = {
    "lacks it": RowSpace(WHOLE, pack([a for a in WHOLE.architectures() if a != ABSENT])),
    "over a limit": limited(WHOLE, lambda some: [a == ABSENT for a in some]),
}


@pytest.mark.parametrize("part", PARTS.values())
def test_a_child_takes_a_setting_from_the_only_parent_that_has_it(part):
    rng = np.random.default_rng(0)
    assert {part.crossover(ADAM, SGD, rng) for _ in range(50)} == {ADAM, SGD}


@pytest.mark.parametrize(("reason", "part"), PARTS.items())
def test_text_and_values_are_read_back_unless_they_were_cut(reason, part):
    assert part.from_values(part.values(ADAM)) == part.parse("optimizer=adam") == ADAM
    with pytest.raises(nas.InputError, match=reason):
        part.parse(WHOLE.format(ABSENT))
    with pytest.raises(nas.InputError, match=reason):
        part.from_values(WHOLE.values(ABSENT))
