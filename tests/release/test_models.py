"""Saved models of each format keep loading, and predict what they did when they were written."""

import json
from pathlib import Path

import pytest

import naslib_core as nas

torch = pytest.importorskip("torch")
nt = pytest.importorskip("naslib_torch")

FILES = sorted(Path(__file__).parent.glob("model-*/*.pt"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_a_saved_model_predicts_as_it_did(file):
    recorded = json.loads(file.with_name("predictions.json").read_text())[file.stem]
    space = nas.GraphSpace.from_choices({"width": [4, 8]}) if file.stem == "settings" else None
    inputs = torch.tensor(recorded["inputs"], dtype=torch.uint8 if file.stem == "images" else None)
    outputs = nt.load_model(file, space=space)(inputs)
    torch.testing.assert_close(outputs, torch.tensor(recorded["outputs"]))


def test_every_format_has_its_files():
    from naslib_torch.saved import FORMAT_VERSION

    formats = {torch.load(file, weights_only=True)["naslib_model"] for file in FILES}
    assert formats == set(range(1, FORMAT_VERSION + 1))
