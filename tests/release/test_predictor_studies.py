"""A stored study of predictors keeps opening."""

import shutil
from pathlib import Path

import pandas as pd

import naslib_core as nas


def test_a_study_of_format_1_opens_whole_and_reports(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("predictors-1"), tmp_path / "copy")
    expected = pd.read_csv(folder / "scores.csv", engine="pyarrow").drop(columns="error")
    results = nas.load_predictors(folder / "study")
    found = results.scores()[expected.columns]
    assert len(found) == 12
    pd.testing.assert_frame_equal(found, expected.fillna({"free_measures": ""}), check_dtype=False)
    assert "early-validation" in results.report().read_text()
