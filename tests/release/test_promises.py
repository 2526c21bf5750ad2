"""The two promises: programs keep working, and what was stored keeps opening."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import naslib_core as nas
from public_face import public_face

HERE = Path(__file__).parent
FORMAT_1 = HERE / "format-1"


def test_the_public_face_is_the_pinned_one():
    pinned, found = set((HERE / "public_face.txt").read_text().splitlines()), set(public_face())
    assert sorted(pinned - found) == [], "programs written against a release would break"
    assert sorted(found - pinned) == [], "make these private, or promise them in public_face.txt"


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "copy") / "study"


@pytest.mark.parametrize("frame", ["final", "trials", "incumbents", "front"])
def test_a_study_of_format_1_opens_whole(study, frame):
    expected = pd.read_csv(FORMAT_1 / f"{frame}.csv", engine="pyarrow")  # it reads floats exactly
    found = getattr(nas.load(study), frame)()[expected.columns]
    assert len(found) > 0
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)


def test_a_study_of_format_1_still_reports_and_replays(study):
    assert "nothing to see" in nas.load(study).report().read_text()
    found = nas.verify(study, sample=None, progress=False)
    assert (found.differences, found.replayed) == ((), found.stored)


@pytest.mark.parametrize("frame", ["final", "trials", "incumbents", "front", "logs"])
def test_a_study_of_format_2_opens_whole(frame):
    expected = pd.read_csv(HERE / "format-2" / f"{frame}.csv", engine="pyarrow")
    found = getattr(nas.load(HERE / "format-2/study"), frame)()[expected.columns]
    assert len(found) > 0
    assert found.to_csv() == expected.astype(found.dtypes).to_csv()


def test_a_study_of_format_2_with_limits_sources_and_workers_reports_and_replays(tmp_path):
    study = shutil.copytree(HERE / "format-2", tmp_path / "copy") / "study"
    assert "the 75% quantile" in nas.load(study).report().read_text()
    found = nas.verify(study, sample=None, progress=False)
    assert (found.differences, found.replayed) == ((), 8)


def test_a_table_of_format_1_opens_whole():
    table = nas.read_table(FORMAT_1 / "table.arrow")
    assert [schedule.checkpoints for schedule in table.schedules] == [(2,), (1, 3, 9)]
    assert (table.metric.name, table.metric.maximize, table.card.edition) == ("error", False, "1")
    for architecture in table.space.architectures():
        a, b = architecture
        for training in range(2):  # by the formulas that made it
            query = nas.Query(architecture, 9, 3, training)
            outcome = table.train(query)
            assert outcome.value == (a * 7 + b * 3) % 11 + training / 2 + 9 / 3
            assert outcome.seconds == 3 * (1 + a)
            assert outcome.measures == {"parameters": 10 * a + b}
            assert table.test_model(query, outcome) == outcome.value + 0.25
    stored = table.fingerprint
    del table.fingerprint
    assert table.fingerprint == stored


def test_a_newer_study_is_refused_with_the_remedy(study):
    manifest = json.loads((study / "study.json").read_text())
    (study / "study.json").write_text(json.dumps(manifest | {"format_version": 10**6}))
    with pytest.raises(nas.InputError, match="upgrade naslib-core"):
        nas.load(study)
