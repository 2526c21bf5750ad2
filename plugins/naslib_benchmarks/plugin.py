"""The entry point. It imports nothing that it registers."""

from collections.abc import Collection, Mapping

from naslib_core import Registry, hookimpl

_GRAPHS = ("cora", "citeseer", "pubmed", "cs", "physics", "photo", "computers", "arxiv", "proteins")
_IMAGES = ("cifar10", "cifar100", "imagenet16-120")


@hookimpl
def naslib_register(registry: Registry) -> None:
    """Register what this package offers."""
    _register_classics(registry)
    _register_backbones(registry)
    _register_transformers(registry)
    _register_suites(registry)
    registry.benchmark(
        "surrogate",
        "naslib_benchmarks.surrogate.storage:open_file",
        summary="A surrogate that you fitted and saved, given as surrogate:path=FILE",
    )


def _cached(
    registry: Registry, name: str, command: str, summary: str, offers: Collection[str]
) -> None:
    registry.benchmark(
        name,
        "naslib_benchmarks.cached:open_table",
        summary=summary,
        arguments={"name": name, "command": command},
        offers=offers,
    )


def _data(
    registry: Registry, name: str, module: str, summary: str, *, extra: str | None = None
) -> None:
    registry.data(name, f"naslib_benchmarks.{module}:Source", summary=summary, extra=extra)


def _repository(registry: Registry, module: str, summary: str, tables: Mapping[str, str]) -> None:
    """Register a source that is named as its module is, and its tables with their summaries."""
    source = module.rpartition(".")[2].replace("_", "-")
    _data(registry, source, module, summary)
    for name, holds in tables.items():
        offers = ("choices", "fidelities") if "curves" in name else ("choices",)
        _cached(registry, name, f"naslib data fetch {source}", f"Table of {holds}", offers)


def _register_classics(registry: Registry) -> None:
    _data(registry, "nasbench-graph", "nasbench_graph", "NAS-Bench-Graph, on nine data sets")
    for data_set in _GRAPHS:
        registry.benchmark(
            f"nasbench-graph/{data_set}",
            "naslib_benchmarks.nasbench_graph:open_benchmark",
            summary=f"Table of {2_021 if data_set == 'proteins' else 26_206:,} graph networks; "
            "needs no download",
            arguments={"data_set": data_set},
            offers=("choices",),
        )

    _data(
        registry,
        "nasbench201",
        "nasbench201",
        "NAS-Bench-201, the topology space of NATS-Bench",
        extra="tables",
    )
    for data_set in _IMAGES:
        registry.benchmark(
            f"nasbench201/{data_set}",
            "naslib_benchmarks.nasbench201_sides:open_table",
            summary="Table of 15,625 convolutional cells at 12 and 200 epochs",
            arguments={
                "name": f"nasbench201/{data_set}",
                "command": "naslib data fetch nasbench201",
            },
            offers=("choices", "fidelities", "trainer", "supernet", "mixtures"),
        )
    for name, source, holds in (
        ("hardware", "Hardware", "costs on 30 device settings"),
        ("zero-cost", "ZeroCost", "13 recorded zero-cost scores (one on CIFAR-100)"),
    ):
        reference = f"naslib_benchmarks.nasbench201_sides:{source}"
        registry.data(f"nasbench201-{name}", reference, summary=f"Adds {holds} to NAS-Bench-201")

    _data(registry, "nats-size", "nats_size", "The size space of NATS-Bench")
    for data_set in _IMAGES:
        _cached(
            registry,
            f"nats-size/{data_set}",
            "naslib data import nats-size PATH",
            "Table of 32,768 choices of five widths, with learning curves",
            ("choices", "fidelities", "trainer", "supernet"),
        )

    _data(registry, "nasbench101", "nasbench101", "NAS-Bench-101, and NAS-Bench-1Shot1 within it")
    for name, cells in (
        ("nasbench101/cifar10", "423,624 convolutional cells with free wiring"),
        ("nasbench1shot1/1", "2,685 cells of nasbench101 that a supernet can hold"),
        ("nasbench1shot1/2", "7,773 cells of nasbench101 that a supernet can hold"),
        ("nasbench1shot1/3", "55,854 cells of nasbench101 that a supernet can hold"),
    ):
        offers = ("choices", "trainer", "supernet", "mixtures")
        _cached(registry, name, "naslib data fetch nasbench101", f"Table of {cells}", offers)

    _data(
        registry,
        "nas-hpo",
        "nas_hpo",
        "NAS-HPO-Bench, on four regression data sets",
        extra="tables",
    )
    for data_set in ("protein", "slice", "naval", "parkinsons"):
        _cached(
            registry,
            f"nas-hpo/{data_set}",
            "naslib data fetch nas-hpo",
            "Table of 62,208 two-layer networks with their training settings",
            ("choices",),
        )

    _data(registry, "nasbench-nlp", "nasbench_nlp", "NAS-Bench-NLP, on two corpora")
    _cached(
        registry,
        "nasbench-nlp/ptb",
        "naslib data import nasbench-nlp PATH",
        "Table of recurrent cells from 14,322 recipes, with learning curves",
        ("fidelities", "trainer"),
    )
    _cached(
        registry,
        "nasbench-nlp/wikitext2",
        "naslib data fetch nasbench-nlp",
        "Table of 265 recurrent cells, with learning curves",
        ("fidelities",),
    )

    _data(registry, "nasbench-macro", "nasbench_macro", "NAS-Bench-Macro")
    _cached(
        registry,
        "nasbench-macro/cifar10",
        "naslib data fetch nasbench-macro",
        "Table of 3,969 chains of mobile blocks; it searches on test data",
        ("choices", "trainer", "supernet", "mixtures"),
    )

    _data(
        registry,
        "nasbench301",
        "nasbench301",
        "NAS-Bench-301: its models, or the data to fit new ones",
        extra="tables",
    )
    registry.benchmark(
        "nasbench301/cifar10",
        "naslib_benchmarks.nasbench301:open_benchmark",
        summary="Surrogate of the darts space",
        offers=("choices",),
    )


def _register_backbones(registry: Registry) -> None:
    tasks = "class-object class-scene jigsaw room-layout segmentsemantic normal autoencoder"
    spaces = {"micro": "4,096 convolutional cells", "macro": "3,256 backbones of 4 to 6 modules"}
    _repository(
        registry,
        "backbones.transnas",
        "TransNAS-Bench-101: two spaces on seven vision tasks",
        {f"transnas-{s}/{task}": holds for s, holds in spaces.items() for task in tasks.split()},
    )
    tasks = "cls-50-1000 cls-50-100 cls-10-1000 cls-10c seg seg-4x video video-p"
    _repository(
        registry,
        "backbones.nasbench_mr",
        "NAS-Bench-MR: classification, segmentation and video",
        {f"nasbench-mr/{task}": "2,507 multi-resolution networks" for task in tasks.split()},
    )
    _repository(
        registry,
        "backbones.accel_nasbench",
        "Accel-NASBench: ImageNet, on GPUs, TPUs and FPGAs",
        {"accel-nasbench/imagenet": "5,125 mobile networks, timed on six accelerators"},
    )
    registry.benchmark(
        "accel-nasbench/imagenet-surrogate",
        "naslib_benchmarks.backbones.accel_surrogate:open_benchmark",
        summary="Surrogate of all 1e11 such networks and their speeds, fitted on first use",
        offers=("choices",),
    )


def _register_transformers(registry: Registry) -> None:
    _repository(
        registry,
        "transformers.hw_gpt",
        "HW-GPT-Bench: language models at three scales",
        {
            "hw-gpt/s": "10,000 small GPT decoders, timed on two GPUs",
            "hw-gpt/m": "5,245 medium GPT decoders",
            "hw-gpt/l": "429 large GPT decoders",
        },
    )
    _repository(
        registry,
        "transformers.nasbench_bert",
        "NAS-Bench-BERT: encoders on GLUE",
        {"nasbench-bert/glue": "491 BERT encoders"},
    )
    scored = {"zh-en": 118, "ru-en": 176, "ja-en": 150, "en-ja": 168, "sw-en": 767, "so-en": 604}
    curves = {pair: rows for pair, rows in scored.items() if pair != "zh-en"} | {"en-ja": 163}
    _repository(
        registry,
        "transformers.nmt_hpo",
        "NMTHPO and NMTLC: translation between six pairs of languages",
        {f"nmt-hpo/{pair}": f"{rows} translation models, by BLEU" for pair, rows in scored.items()}
        | {
            f"nmt-hpo-curves/{pair}": f"{rows} translation models, with curves of perplexity"
            for pair, rows in curves.items()
        },
    )


def _register_suites(registry: Registry) -> None:
    # docs/benchmarks.md says how these were chosen. Papers cite a suite by its name, so a new
    # selection needs a new name.
    registry.suite(
        "recommended",
        [
            "nasbench201/cifar100",
            "accel-nasbench/imagenet",
            "transnas-macro/normal",
            "transnas-micro/room-layout",
            "nasbench-mr/seg",
            "nasbench-mr/video-p",
            "nasbench-graph/physics",
            "nasbench-graph/proteins",
            "nasbench-nlp/wikitext2",
            "nasbench-bert/glue",
            "nmt-hpo/sw-en",
            "nas-hpo/parkinsons",
        ],
        summary="Twelve diverse tables on which to report a method",
    )
    registry.suite(
        "tuning",
        [
            "nasbench201/cifar10",
            "transnas-macro/class-scene",
            "transnas-micro/autoencoder",
            "nasbench-mr/cls-50-1000",
            "nasbench-graph/cora",
            "nasbench-graph/arxiv",
            "nmt-hpo/so-en",
            "nas-hpo/protein",
        ],
        summary="Eight other tables on which to develop and tune it",
    )
