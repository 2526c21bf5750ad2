"""Opening live benchmarks: the built-in ones, and a user's space or data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from naslib_core import Card, fingerprint_of, get_space
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture, GraphSpace, Space, as_space
from naslib_spaces.minibench import MiniBench
from naslib_torch.choices import require_applied, require_known
from naslib_torch.data import official
from naslib_torch.data.mnist1d import mnist1d
from naslib_torch.data.own import from_archive
from naslib_torch.data.splits import DataSet, Task
from naslib_torch.data.targets import Kind
from naslib_torch.identity import is_built_in, wiring
from naslib_torch.live import LiveBenchmark
from naslib_torch.networks.darts import DartsCells
from naslib_torch.networks.dense import DenseCells
from naslib_torch.networks.family import Family, Network
from naslib_torch.networks.ops import OpLibrary
from naslib_torch.networks.stacked import StackedCells
from naslib_torch.pipeline import Pipeline
from naslib_torch.presets import PRESETS, Preset
from naslib_torch.recipe import Blueprint

_OWN = Pipeline(name="default", learning_rate=0.05, nesterov=True, l2=5e-4)


def live_benchmark(
    space: str | Space | Mapping[str, Any],
    data: DataSet,
    *,
    name: str | None = None,
    pipeline: Pipeline | None = None,
    family: Family | None = None,
    ops: OpLibrary | None = None,
    version: str = "1",
    device: str = "cpu",
    **settings: Any,
) -> LiveBenchmark:
    """Return the benchmark that trains a space's architectures on a data set.

    A choice on the graph as a whole, such as those of ``GraphSpace.from_choices``, decides the
    pipeline's setting of that name. A choice that nothing reads is refused.

    Args:
        space: A space, its name or a dict of settings. A built-in one brings its own networks and
            pipelines.
        data: From ``from_tensors`` or ``from_text``.
        name: The name in reports.
        pipeline: Replaces the space's pipelines.
        family: The skeleton around the cells. By default it follows the graph and the data.
        ops: Further ops by name, each a function from a ``Site`` to a module.
        version: Raise it when the code of your ops changes, since the fingerprint cannot see that.
        device: Where to train, as torch names it.
        **settings: Changes to the pipelines, such as ``epochs=5``.

    Returns:
        A benchmark for ``compare``, which can also ``train_and_save`` an architecture.

    Examples:
        >>> x = np.random.default_rng(0).normal(size=(90, 4))
        >>> y = x[:, 0] > 0
        >>> data = nt.from_tensors((x[:60], y[:60]), (x[60:75], y[60:75]), (x[75:], y[75:]))
        >>> benchmark = nt.live_benchmark({"width": [8, 16], "depth": [1, 2]}, data, epochs=2)
        >>> budget = nas.Budget(evaluations=2)
        >>> results = nas.compare([], benchmark, seeds=1, budget=budget, progress=False)
        >>> results.final()["status"].tolist()
        ['ok', 'ok']
    """
    if not isinstance(data, DataSet):
        raise InputError(f"{quoted(data)} is no data set; make one with from_tensors or from_text")
    space = _space(space)
    preset = _preset(space, data.search.task, pipeline, family, ops).replace(settings)
    benchmark = LiveBenchmark(
        name or f"{space.name}/{data.name}",
        space,
        preset.family,
        data,
        preset.search,
        final=preset.final,
        device=device,
        version=fingerprint_of(str(version), wiring(space)),
    )
    if not _is_published(space, family):
        blueprint = Blueprint(space, preset.family, data.search.task, preset.search[0])
        require_applied(blueprint, settings, as_bytes=data.search.train.inputs.dtype == torch.uint8)
    return benchmark


def _is_published(space: Space, family: Family | None) -> bool:
    """Say whether these are a built-in space's own networks, which read all of its choices."""
    return family is None and space.name in PRESETS and is_built_in(space)


def build_network(
    space: str | Space | Mapping[str, Any],
    architecture: str | Architecture,
    task: Task,
    *,
    pipeline: Pipeline | None = None,
    family: Family | None = None,
    ops: OpLibrary | None = None,
    seed: int = 0,
    **settings: Any,
) -> Network:
    """Return an architecture's untrained network, by default at the final pipeline's size.

    Args:
        space: A space, its name or a dict of settings.
        architecture: A tuple, or text in the space's notation.
        task: The shape of an example and the number of outputs.
        pipeline: Replaces the space's final pipeline.
        family: The skeleton around the cells. By default it follows the graph and the task.
        ops: Further ops by name, each a function from a ``Site`` to a module.
        seed: The seed of the initial weights.
        **settings: Changes to the pipeline, such as ``width=32``.

    Returns:
        A ``torch.nn.Module`` on the CPU.

    Examples:
        >>> task = nt.Task("classification", (3, 32, 32), 10)
        >>> cell = "|nor_conv_3x3~0|+|none~0|nor_conv_1x1~1|+|skip_connect~0|none~1|avg_pool_3x3~2|"
        >>> network = nt.build_network("nasbench201", cell, task, depth=1)
        >>> network(torch.zeros(2, 3, 32, 32)).shape
        torch.Size([2, 10])
    """
    space = _space(space)
    if isinstance(architecture, str):
        architecture = space.parse(architecture)
    elif not space.is_valid(architecture):
        raise InputError(f"{quoted(architecture)} is not an architecture of {space.name!r}")
    preset = _preset(space, task, pipeline, family, ops).replace(settings)
    blueprint = Blueprint(space, preset.family, task, preset.final)
    network = blueprint.network(architecture, seed=seed)
    if not _is_published(space, family):
        require_known(blueprint, space.graph(architecture), settings)
    return network


def _preset(
    space: Space,
    task: Task,
    pipeline: Pipeline | None,
    family: Family | None,
    ops: OpLibrary | None,
) -> Preset:
    # Unlike cross-entropy, a squared error has no bound on its gradient, and wide networks diverge.
    own = _OWN.replace(clip=1) if task.kind == "regression" else _OWN
    preset = PRESETS.get(space.name) or Preset(family or _plain_family(space, task), (own,), own)
    family = family or preset.family
    family = replace(family, ops={**family.ops, **(ops or {})})
    if pipeline is None:
        return replace(preset, family=family)
    return Preset(family, (pipeline,), pipeline)


def _plain_family(space: Space, task: Task) -> Family:
    """Choose a skeleton for a user's space, by the data and by the number of the cell's inputs."""
    if not task.dims:
        return DenseCells()
    whole = space.unrestricted
    paired = isinstance(whole, GraphSpace) and len(whole.template.graph["inputs"]) > 1
    return DartsCells() if paired else StackedCells()


def _space(space: str | Space | Mapping[str, Any]) -> Space:
    return get_space(space) if isinstance(space, str) else as_space(space)


def _data(space: str, data_set: str) -> DataSet:
    if data_set in ("mnist1d", "ptb"):
        return mnist1d() if data_set == "mnist1d" else official.ptb()
    if space in ("nasbench201", "nats-size") and data_set != "fashion-mnist":
        return official.as_nasbench201(data_set)
    share = 0.5 if "darts" in space else 0.1 if space == "nasbench-macro" else 0.2
    return official.with_last_held_out(data_set, share)


def _adjustments(space: str, data_set: str) -> Mapping[str, Any]:
    """Return where a benchmark departs from its space's preset."""
    if space.startswith("robustdarts") and data_set == "cifar10":
        return {"final_depth": 20, "final_width": 36 if space[-2:] in ("s1", "s3") else 16}
    on_all = ("nasbench201", "nats-size", "nasbench-macro")
    if space in on_all and data_set in ("cifar10", "fashion-mnist"):
        return {"final_trains_on_validation": True}
    return {"crop": 2} if data_set == "imagenet16-120" else {}


_CARDS = {
    "minibench": Card(
        summary="A cell of three ops on six edges, trained on MNIST-1D",
        licence="Apache-2.0",
        citation="Data: Greydanus and Kobak, Scaling Down Deep Learning with MNIST-1D, ICML 2024",
    ),
    "nasbench-macro": Card(
        notes=(
            "The table has no validation split; here the last tenth of the training set is one.",
        )
    ),
}


def open_builtin(
    *, space: str, data_set: str, device: str = "cpu", **settings: Any
) -> LiveBenchmark:
    """Open a registered live benchmark. The registry gives it its name."""
    preset = PRESETS[space].replace(_adjustments(space, data_set)).replace(settings)
    built = get_space(space)
    return LiveBenchmark(
        f"{space}/{data_set}",
        built,
        preset.family,
        _data(space, data_set),
        preset.search,
        final=preset.final,
        device=device,
        card=_CARDS.get(space, Card(summary=f"Trains networks of {space} on {data_set}")),
        representative=built.representative if isinstance(built, MiniBench) else None,
    )


def open_nas_hpo(
    *, data: str | None = None, task: Kind | None = None, device: str = "cpu", **settings: Any
) -> LiveBenchmark:
    """Open NAS-HPO-Bench's pipeline on the data in a NumPy archive."""
    if data is None:
        raise InputError(
            "nas-hpo/live trains on your data: write nas-hpo/live:data=FILE.npz, "
            "where the archive holds the inputs x and the targets y"
        )
    preset = PRESETS["nas-hpo"].replace(settings)
    return LiveBenchmark(
        "nas-hpo/live",
        get_space("nas-hpo"),
        preset.family,
        from_archive(Path(data).expanduser(), task),
        preset.search,
        final=preset.final,
        device=device,
    )
