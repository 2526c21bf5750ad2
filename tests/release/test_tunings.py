"""The record of a tuning by 0.1.0 is still taken by a study, which keeps all of it."""

import json
from pathlib import Path

from toy_tables import run

FILE = Path(__file__).parent / "tuning-1/tuning.json"


def test_a_study_keeps_and_credits_a_tuning_of_the_first_release(tmp_path):
    record = json.loads(FILE.read_text())
    results = run(record["method"], tuning=[FILE], out=tmp_path)
    manifest = json.loads((tmp_path / "study.json").read_text())
    assert manifest["attachments"]["tuning"] == [record]
    checklist = results.checklist().to_string()
    assert "comes from a recorded tuning" in checklist
