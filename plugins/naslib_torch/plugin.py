"""The entry point. It imports nothing that it registers."""

from naslib_core import Registry, hookimpl

_LIVE = ("live", "trainer", "fidelities")
_FURTHER = {"nasbench-nlp": (), "nats-size": ("choices", "supernet")}


@hookimpl
def naslib_register(registry: Registry) -> None:
    """Register what this package offers."""
    registry.space(
        "minibench",
        "naslib_spaces.minibench:MiniBench",
        summary="A cell with one of three ops on each of six edges, for sequences",
    )
    registry.benchmark(
        "minibench/mnist1d",
        "naslib_torch.minibench:open_table",
        summary="Table of 729 small cells with learning curves and a pipeline; needs no download",
        offers=("choices", "fidelities", "trainer", "supernet", "mixtures"),
    )
    _register_live(registry)
    for name, source, summary in (
        ("cifar10", "images:Cifar10", "CIFAR-10's images"),
        ("cifar100", "images:Cifar100", "CIFAR-100's images"),
        ("svhn", "images:Svhn", "Street View House Numbers"),
        ("imagenet16-120", "images:ImageNet16", "120 classes of ImageNet at 16x16"),
        ("fashion-mnist", "images:FashionMnist", "Fashion-MNIST's images"),
        ("ptb", "ptb:Ptb", "The Penn Treebank's text"),
    ):
        registry.data(name, f"naslib_torch.data.{source}", summary=f"{summary}, for real training")


def _register_live(registry: Registry) -> None:
    def live(name: str, space: str, data_set: str) -> None:
        registry.benchmark(
            name,
            "naslib_torch.benchmarks:open_builtin",
            summary=f"Trains networks of {space} on {data_set}",
            arguments={"space": space, "data_set": data_set},
            extra="torch",
            offers=_LIVE + _FURTHER.get(space, ("choices", "supernet", "mixtures")),
        )

    live("minibench/mnist1d/live", "minibench", "mnist1d")
    registry.benchmark(
        "growing/mnist1d",
        "naslib_torch.growing.benchmark:growing_benchmark",
        summary="Trains networks of growing on mnist1d; children can inherit weights",
        extra="torch",
        offers=(*_LIVE, "morphisms"),
    )
    live("darts/cifar10", "darts", "cifar10")
    live("darts/fashion-mnist", "darts", "fashion-mnist")
    live("darts/ptb", "darts-rnn", "ptb")
    for space in (f"robustdarts-s{number}" for number in range(1, 5)):
        for data_set in ("cifar10", "cifar100", "svhn"):
            live(f"{space}/{data_set}", space, data_set)
    for space in ("nasbench201", "nats-size"):
        for data_set in ("cifar10", "cifar100", "imagenet16-120"):
            live(f"{space}/{data_set}/live", space, data_set)
    live("nasbench201/fashion-mnist/live", "nasbench201", "fashion-mnist")
    for number in (1, 2, 3):
        live(f"nasbench1shot1/{number}/live", f"nasbench1shot1-{number}", "cifar10")
    live("nasbench101/cifar10/live", "nasbench101", "cifar10")
    live("nasbench-macro/cifar10/live", "nasbench-macro", "cifar10")
    live("nasbench-nlp/ptb/live", "nasbench-nlp", "ptb")
    registry.benchmark(
        "nas-hpo/live",
        "naslib_torch.benchmarks:open_nas_hpo",
        summary="Trains networks of nas-hpo on your own data: nas-hpo/live:data=FILE.npz",
        extra="torch",
        offers=(*_LIVE, "choices", "supernet"),
    )
