"""The entry point. It imports nothing that it registers."""

from naslib_core import Registry, hookimpl


@hookimpl
def naslib_register(registry: Registry) -> None:
    """Register what this package offers."""
    registry.space(
        "nasbench201",
        "naslib_spaces.nasbench201:NasBench201",
        summary="A cell with one of five ops on each of six edges",
    )
    registry.space(
        "nasbench-graph",
        "naslib_spaces.nasbench_graph:NasBenchGraph",
        summary="Four graph-network layers wired as a tree",
    )
    registry.space(
        "nasbench-graph-proteins",
        "naslib_spaces.nasbench_graph:NasBenchGraph",
        summary="The same with the five ops that were trained on ogbn-proteins",
        arguments={"proteins": True},
    )
    registry.space(
        "nasbench101",
        "naslib_spaces.nasbench101:NasBench101",
        summary="A cell of up to seven vertices and nine edges, with ops on the vertices",
    )
    for number in (1, 2, 3):
        registry.space(
            f"nasbench1shot1-{number}",
            "naslib_spaces.nasbench1shot1:NasBench1Shot1",
            summary=f"Subspace {number} of nasbench101 that a supernet can hold",
            arguments={"number": number},
        )
    registry.space(
        "nats-size", "naslib_spaces.nats_size:NatsSize", summary="Five widths from 8 to 64"
    )
    registry.space(
        "nas-hpo",
        "naslib_spaces.nas_hpo:NasHpo",
        summary="Two dense layers and their training settings",
    )
    registry.space(
        "nasbench-macro",
        "naslib_spaces.nasbench_macro:NasBenchMacro",
        summary="Eight layers, each an identity or one of two mobile blocks",
    )
    registry.space(
        "nasbench-nlp",
        "naslib_spaces.nasbench_nlp:NasBenchNlp",
        summary="Recurrent cells of varying size",
    )
    registry.space(
        "darts",
        "naslib_spaces.darts:Darts",
        summary="A normal and a reduction cell of four nodes, with seven ops",
    )
    for variant, ops in (
        ("s1", "two ops picked for each edge"),
        ("s2", "a skip and a convolution"),
        ("s3", "a skip, a convolution and, during search, none"),
        ("s4", "a convolution and noise"),
    ):
        registry.space(
            f"robustdarts-{variant}",
            "naslib_spaces.darts:Darts",
            summary=f"The darts cells with {ops}",
            arguments={"variant": variant},
        )
    registry.space(
        "growing",
        "naslib_spaces.growing:Growing",
        summary="Chains of convolutions with skips, of any size, with morphisms between them",
    )
    registry.space(
        "darts-rnn",
        "naslib_spaces.darts_rnn:DartsRnn",
        summary="A recurrent cell of eight gated states",
    )
    _register_backbones(registry)
    _register_transformers(registry)


def _register_backbones(registry: Registry) -> None:
    for name, reference, summary in (
        ("transnas-micro", "transnas:TransNasMicro", "A cell with one of four ops on six edges"),
        ("transnas-macro", "transnas:TransNasMacro", "Four to six modules that widen or stride"),
        ("nasbench-mr", "nasbench_mr:NasBenchMr", "Up to four branches at different resolutions"),
        ("accel-nasbench", "accel_nasbench:AccelNasBench", "Seven stages of mobile blocks"),
    ):
        registry.space(name, f"naslib_spaces.backbones.{reference}", summary=summary)


def _register_transformers(registry: Registry) -> None:
    for size, layers in (("s", "10 to 12"), ("m", "22 to 24"), ("l", "34 to 36")):
        registry.space(
            f"hw-gpt-{size}",
            "naslib_spaces.transformers.hw_gpt:HwGpt",
            summary=f"GPT decoders of {layers} layers, each with its own heads and MLP ratio",
            arguments={"size": size},
        )
    registry.space(
        "nasbench-bert",
        "naslib_spaces.transformers.nasbench_bert:NasBenchBert",
        summary="Encoders of two or four layers of attention, transforms or convolutions",
    )
    for name, pairs in (
        ("nmt-hpo", "Chinese, Russian and Japanese"),
        ("nmt-hpo-so-en", "Somali"),
        ("nmt-hpo-sw-en", "Swahili"),
    ):
        registry.space(
            name,
            "naslib_spaces.transformers.nmt_hpo:NmtHpo",
            summary=f"Translation models and their training settings, for {pairs}",
            arguments={"name": name},
        )
