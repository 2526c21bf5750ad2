"""Studies of 0.1.0 extend and verify, unless a method or a rule has changed since."""

import shutil
from pathlib import Path

import pytest

import naslib_core as nas
from toy_tables import run, snapshot

UNCHANGED = ["regularized-evolution:population=3,tournament=2", "asha", "best-of:k=2"]


class Climb(nas.Optimizer):
    def ask(self):
        best = self.incumbent()
        return nas.Trial(self.space.mutate(best, self.rng) if best else self.space.sample(self.rng))


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "copy")


def extend(old, methods, out="methods", **options):
    out = out and old / out
    return run(methods, str(old / "table.arrow"), seeds=4, evaluations=8, out=out, **options)


def test_unchanged_methods_get_more_seeds_beside_their_old_runs(old):
    before = snapshot(old / "methods/shards")
    extended, whole = extend(old, [Climb, *UNCHANGED]), extend(old, [Climb, *UNCHANGED], out=None)
    assert before.items() < snapshot(old / "methods/shards").items()
    for label in whole.final().method.unique():
        assert extended.trials(label).equals(whole.trials(label))


def test_an_extended_study_names_both_releases_and_no_library_that_the_first_did_not_record(old):
    checklist = extend(old, UNCHANGED).checklist().set_index("practice")
    evidence = checklist.loc["Control confounders", "evidence"]
    assert f"naslib-core (0.1.0 and {nas.__version__})" in evidence
    assert "absent" not in evidence


def test_every_run_verifies_with_the_settings_that_it_had(old):
    found = nas.verify(old / "methods", sample=None, progress=False)
    assert (found.differences, found.skipped, found.replayed) == ((), (), 10)


def test_changed_defaults_are_named_with_the_way_on(old):
    with pytest.raises(nas.InputError, match=r"was \w+ and is now .*--rerun 'local-search'"):
        extend(old, "local-search")
    again = extend(old, "local-search", rerun=["local-search"])
    assert again.trials("local-search").equals(extend(old, "local-search", out=None).trials())


def test_an_edited_method_is_refused(old):
    class Climb(nas.Optimizer):
        def ask(self):
            return nas.Trial(self.space.sample(self.rng))

    with pytest.raises(nas.InputError, match="request 2 was"):
        extend(old, Climb)


def test_a_study_with_several_workers_opens_but_is_neither_extended_nor_replayed(old):
    assert len(nas.load(old / "graph-bo").final()) > 0
    with pytest.raises(nas.InputError, match=r"rules of naslib-core 0\.1\.0.*Run it anew"):
        run("random-search", evaluations=6, workers=2, out=old / "graph-bo")
    found = nas.verify(old / "graph-bo", progress=False)
    assert not found.ok
    assert any("install that version" in line for line in found.skipped)
