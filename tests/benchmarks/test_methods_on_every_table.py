"""No method names a space, so each must run on every table whose needs it meets."""

import itertools
import os

import numpy as np
import pytest

import naslib_core as nas
import release_files as files
from naslib_benchmarks.surrogate import fit_surrogate, load_surrogate, save_surrogate
from naslib_core.registry import catalog

ONE_OF_EACH_SPACE = [
    "nasbench101/cifar10",
    "nasbench1shot1/3",
    "nats-size/cifar100",
    "nas-hpo/protein",
    "nasbench-nlp/wikitext2",
    "nasbench-macro/cifar10",
]
THE_OTHERS = [
    *("nasbench1shot1/1", "nasbench1shot1/2", "nats-size/cifar10", "nats-size/imagenet16-120"),
    *("nasbench201/cifar10", "nasbench201/cifar100", "nasbench201/imagenet16-120"),
    *("nas-hpo/slice", "nas-hpo/naval", "nas-hpo/parkinsons", "nasbench-nlp/ptb"),
]
# The other tables of these spaces differ in their values alone; NASLIB_TEST_EFFORT=2 tries all.
FROM_REPOSITORIES = [
    ("transnas", "transnas-micro/room-layout"),
    ("transnas", "transnas-macro/autoencoder"),
    ("nasbench-mr", "nasbench-mr/seg"),
    ("accel-nasbench", "accel-nasbench/imagenet"),
    ("hw-gpt", "hw-gpt/s"),
    ("nasbench-bert", "nasbench-bert/glue"),
    ("nmt-hpo", "nmt-hpo/zh-en"),
    ("nmt-hpo", "nmt-hpo-curves/so-en"),
]
if int(os.environ.get("NASLIB_TEST_EFFORT", "1")) > 1:
    FROM_REPOSITORIES = [
        (source, name)
        for source in files.REPOSITORIES
        for name in catalog().find("data", source).load().tables
    ]


@pytest.fixture(scope="module")
def opened(real_data, fetch, data_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("every")
    files.copy_fetched(fetch, data_cache, folder, ["nas-hpo", "nasbench-nlp", "nasbench-macro"])
    cells = itertools.islice(files.reference_rows(real_data, "nasbench101_30k"), 2_000)
    logs = dict(itertools.islice(files.nlp_logs(real_data).items(), 30))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NASLIB_DATA", str(folder))
        files.import_release("nasbench101", files.write_nasbench101(folder / "101", cells))
        files.import_release("nasbench201", files.nats_folder(real_data, "tss"))
        files.import_release("nats-size", files.nats_folder(real_data, "sss"))
        files.import_release("nasbench-nlp", files.write_nlp(folder / "logs.zip", logs))
        return {name: nas.get_benchmark(name) for name in ONE_OF_EACH_SPACE + THE_OTHERS}


def black_box_methods(table, *further):
    offered = {"choices"} if table.space.choices else set()
    offered |= set(further)
    for entry in catalog().entries("method"):
        if entry.reference.startswith("naslib_optimizers."):
            fields = entry.load().Config.model_fields.values()
            wraps_another = any(field.is_required() for field in fields)
            if not wraps_another and nas.Method(entry.name).needs <= offered:
                yield entry.name


def check(methods, table, evaluations, **options):
    budget = nas.Budget(evaluations=evaluations)
    final = nas.compare(methods, [table], seeds=1, budget=budget, progress=False, **options).final()
    assert set(final.method) >= set(methods)
    assert final.method[final.status != "ok"].tolist() == []
    for run in final.itertuples():
        score = table.score(table.space.parse(run.architecture))
        np.testing.assert_array_equal((run.valid, run.test), score[:2])
        assert run.valid_regret >= 0


@pytest.mark.parametrize("name", ONE_OF_EACH_SPACE)
def test_every_black_box_method_runs_on_every_space(opened, name):
    methods = list(black_box_methods(opened[name]))
    assert {"regularized-evolution", "local-search"} <= set(methods)
    check(methods, opened[name], evaluations=24)


@pytest.mark.parametrize("name", THE_OTHERS)
def test_evolution_and_local_search_run_on_the_other_tables(opened, name):
    check(["regularized-evolution:population=5,tournament=2", "local-search"], opened[name], 30)


@pytest.mark.parametrize(("source", "name"), FROM_REPOSITORIES)
def test_every_method_runs_on_the_backbones_and_transformers(fetch, source, name):
    fetch(source)
    table = nas.get_benchmark(name)
    offers = catalog().find("benchmark", name).offers
    methods = list(black_box_methods(table, *offers, "parameters"))
    assert {"graph-bo", "bananas", "nasbowl", "tpe"} <= set(methods)
    assert ("hyperband" in methods) == ("curves" in name)
    check(methods, table, evaluations=12)
    if "curves" not in name:
        check(["nsga2:population=4"], table, evaluations=12, objectives=["parameters"])


@pytest.mark.parametrize(
    ("data", "name", "source"),
    [
        ("transnas", "transnas-macro/room-layout", "transnas-macro/jigsaw"),
        ("nasbench-mr", "nasbench-mr/seg", "nasbench-mr/video"),
        ("nmt-hpo", "nmt-hpo/sw-en", "nmt-hpo/so-en"),
    ],
)
def test_the_transfer_methods_run_between_the_tasks_of_a_space(fetch, data, name, source):
    fetch(data)
    check(["sources-best", "quantile-transfer"], nas.get_benchmark(name), 8, sources=[source])


def test_the_two_tables_of_a_language_pair_are_not_each_others_source(fetch, tmp_path):
    fetch("nmt-hpo")
    scores, curves = "nmt-hpo/ru-en", "nmt-hpo-curves/ru-en"
    copy = nas.read_table(nas.write_table(nas.get_benchmark(curves), tmp_path / "copy.arrow"))
    fitted = fit_surrogate(copy, members=1, models=["trees"], name="fitted")
    saved = load_surrogate(save_surrogate(fitted, tmp_path / "fitted.npz"))
    options = {"seeds": 1, "budget": nas.Budget(evaluations=2), "progress": False}
    for benchmark, source in ((scores, curves), (curves, scores), (scores, copy), (saved, scores)):
        with pytest.raises(nas.InputError, match="never its own source"):
            nas.compare("sources-best", benchmark, sources=[source], **options)
    results = nas.compare(
        "sources-best", scores, sources=[curves, "nmt-hpo-curves/ja-en"], **options
    )
    [record] = results._study.manifest.benchmarks
    assert [source.name for source in record.sources] == ["nmt-hpo-curves/ja-en"]
