import pytest

import naslib_core as nas
from toy_search import SPACE, START, opened, search, train

SIZE = {"size": lambda config: config["width"]}


def never(trial):
    raise AssertionError("a wrong call trained something")


def climb(problem, evaluate):
    evaluate(problem.space.sample(problem.rng))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maximize": None}, "say which results are better"),
        ({"maximize": "yes"}, "say which results are better"),
        ({"budget": 50}, "must be a Budget"),
        ({"space": None}, "needs a space"),
        ({"space": ["a"]}, "must be a Space"),
        ({"function": SPACE, "space": train}, "first argument is no function"),
        ({"function": lambda a, b, c: 0}, "a function of one argument"),
        ({"method": "graph-bp"}, "did you mean 'graph-bo'"),
        ({"method": "asha"}, "give epochs= above 1"),
        ({"method": "darts"}, r"nas\.search\(benchmark"),
        ({"method": "zero-cost"}, r"nas\.search\(benchmark"),
        ({"epochs": 0}, "epochs=0"),
        ({"seed": -1}, "seed=-1"),
        ({"workers": 0}, "workers=0"),
        ({"threads": 0}, "threads=0"),
        ({"keep": "some"}, "'all' or 'best'"),
        ({"failures": ["OOM"]}, "exception classes"),
        ({"measures": ["size"]}, "a function of the configuration"),
        ({"measures": {"size": 3}}, "a function of the configuration"),
        ({"measures": {"value": len}}, "a name that is in use"),
        ({"measures": SIZE, "limits": {"sizes": 3}}, "did you mean 'size'"),
        ({"measures": SIZE, "limits": {"size": "3 MB"}}, "without a unit"),
        ({"start_from": [START | {"lr": 7.0}]}, r"start_from\[0\] is not in the space.*lr"),
        ({"start_from": [START, {"lr": 0.1}]}, r"start_from\[1\] is not in the space"),
        ({"start_from": START, "measures": SIZE, "limits": {"size": 9}}, "over the limits"),
        ({"start_from": [START], "method": climb}, "has no observe"),
        ({"function": "nasbench-graph/cs", "space": None, "maximize": False}, "its direction"),
    ],
)
def test_a_wrong_call_is_named_and_writes_nothing(tmp_path, options, message):
    with pytest.raises(nas.InputError, match=message):
        search(tmp_path / "out", **{"function": never} | options)
    assert not (tmp_path / "out").exists()


def test_a_limit_that_nothing_meets_is_named_and_can_be_mended_in_place(tmp_path):
    with pytest.raises(nas.InputError, match=r"met the limits.*least measured were {'size': 8"):
        search(tmp_path, function=never, measures=SIZE, limits={"size": 5}, method="random-search")
    assert search(tmp_path, 2, measures=SIZE, limits={"size": 50}).best.measures["size"] <= 50


def test_a_budget_that_pays_for_nothing_is_named(tmp_path):
    with pytest.raises(nas.InputError, match="does not pay for a first training"):
        search(tmp_path, 0.5, never)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("0.93", "a result is one number"),
        (None, "returned nothing"),
        (True, "a result is one number"),
        ([0.1, 0.2], "a result is one number"),
        ({"accuracy": 0.9}, "the key 'value'"),
        ({"value": 0.9, "id": 3}, "a name that is in use"),
        ({"value": 0.9, "seconds": -1}, "no length of time"),
        ({"value": 0.9}, "without 'memory'"),
    ],
)
def test_a_wrong_result_is_named_and_the_mended_call_takes_the_folder(tmp_path, returned, message):
    with pytest.raises(nas.InputError, match=message):
        search(tmp_path, function=lambda trial: returned, objectives=["memory"])
    assert len(search(tmp_path, 2).trials()) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": SPACE | {"width": nas.Int(8, 256, step=8)}}, "its space differs in width"),
        ({"space": SPACE | {"depth": [1, 2]}}, "its space differs in depth"),
        ({"maximize": False}, "maximize=True"),
        ({"method": "tpe"}, "method='regularized-evolution:population=4'"),
        ({"method": "regularized-evolution"}, "method='regularized-evolution:population=4'"),
        ({"epochs": 3}, "epochs=1"),
        ({"seed": 2}, "seed=1"),
        ({"limits": {"memory": 1}}, "limits={}"),
        ({"measures": SIZE}, r"measures=\[\]"),
    ],
)
def test_another_search_in_the_folder_is_refused(tmp_path, options, message):
    search(tmp_path / "driven", 1)
    opened(tmp_path / "asked")
    for folder in tmp_path.iterdir():
        before = (folder / "search.jsonl").read_bytes()
        for call in (search, opened):
            with pytest.raises(nas.InputError, match=f"holds another search: .*{message}"):
                call(folder, **options)
        assert (folder / "search.jsonl").read_bytes() == before


def test_other_files_are_never_overwritten(tmp_path):
    (tmp_path / "trials" / "1").mkdir(parents=True)
    (tmp_path / "file").touch()
    with pytest.raises(nas.InputError, match="holds trials but is not a search"):
        search(tmp_path)
    with pytest.raises(nas.InputError, match="is a file"):
        opened(tmp_path / "file" / "below")
    with pytest.raises(nas.InputError, match="there is no search"):
        nas.Search(tmp_path / "typo")
    search(tmp_path / "mine", 1)
    with pytest.raises(nas.InputError, match=r"holds search\.jsonl but is not a study"):
        nas.load(tmp_path / "mine")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "mine", "trials"]
