"""A search's folder keeps opening, and going on. Between them the two logs have every event."""

import shutil
from pathlib import Path

import pytest

import naslib_core as nas
from toy_search import START, opened, train

FORMAT_1 = Path(__file__).parent / "search-1"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "copy")


@pytest.mark.parametrize("name", ["asked", "darts"])
def test_a_search_of_format_1_opens_whole(stored, name):
    expected, search = (FORMAT_1 / f"{name}.csv").read_text(), nas.Search(stored / name)
    assert search.trials()[expected.split("\n")[0].split(",")].to_csv(index=False) == expected
    assert search.done == (name == "darts")
    assert f"{search.best.value:.6g}" in search.report().read_text()


@pytest.mark.filterwarnings("ignore:.*does not replay")
def test_a_search_of_format_1_goes_on(stored):
    search = opened(
        stored / "asked",
        9,
        method="asha:eta=2",
        epochs=4,
        measures={"size": lambda config: config["width"]},
        limits={"size": 96, "memory": 5},
        objectives=["size"],
    )
    assert (search.best.config, list(search.front().id)) == (START, [1, 13])
    (trial,) = search.pending()
    trial.folder.mkdir(exist_ok=True)  # git keeps no empty folder
    while trial:
        search.tell(trial.id, {"value": train(trial), "memory": 1})
        trial = search.ask()
    assert search.done
    assert len(search.trials()) > 20


def test_a_newer_search_is_refused_with_the_remedy(stored):
    log = stored / "asked" / "search.jsonl"
    log.write_text(log.read_text().replace('"format_version": 1', '"format_version": 1000'))
    with pytest.raises(nas.InputError, match="upgrade naslib-core"):
        nas.Search(log.parent)
