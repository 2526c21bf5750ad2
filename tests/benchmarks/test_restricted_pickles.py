import collections
import fractions
import io
import os
import pickle

import numpy as np
import pytest

from naslib_core.data import StandIn, load_pickle
from naslib_core.errors import InputError


class Call:
    def __init__(self, function, *arguments):
        self.reduced = function, arguments

    def __reduce__(self):
        return self.reduced


def load(content, **options):
    return load_pickle(io.BytesIO(content), what="x.pkl", **options)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_plain_data_comes_back(protocol):
    plain = collections.OrderedDict(a={1, 2}, b=np.float64(0.25), c=(b"\xff", None))
    matrix = np.arange(6.0).reshape(2, 3).T
    loaded, array = load(pickle.dumps((plain, matrix), protocol))
    assert loaded == plain
    assert np.array_equal(array, matrix)


def test_a_pickle_cannot_call_a_function(tmp_path):
    with pytest.raises(InputError, match=r"x\.pkl .*mkdir"):
        load(pickle.dumps(Call(os.mkdir, str(tmp_path / "made"))))
    assert not (tmp_path / "made").exists()
    with pytest.raises(InputError, match=r"calls numpy\.ndarray"):
        load(pickle.dumps(Call(np.ndarray, (1,))))


def test_a_stand_in_keeps_its_arguments_for_that_call_only():
    content = pickle.dumps(Call(fractions.Fraction, 1, 3))
    assert load(content, allow={("fractions", "Fraction"): StandIn}).arguments == (1, 3)
    with pytest.raises(InputError, match=r"fractions\.Fraction"):
        load(content)


@pytest.mark.parametrize("content", [b"", b"<html>", pickle.dumps(list(range(99)))[:50]])
def test_anything_else_is_an_input_error(content):
    with pytest.raises(InputError, match=r"x\.pkl is not a whole pickle"):
        load(content)
