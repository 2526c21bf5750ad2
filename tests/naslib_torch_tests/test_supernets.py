"""A supernet holds the stand-alone networks, and its work is counted as torch counts it."""

import networkx as nx
import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import naslib_core as nas
import naslib_torch as nt
import tiny_live
import toy_training
from naslib_core.benchmark import Meter
from naslib_core.benchmark.trainer import SupernetSettings
from naslib_core.space import Relaxation
from naslib_torch.networks.cell import GraphCell, Slot
from naslib_torch.networks.layers import Style
from naslib_torch.networks.ops import OPS
from naslib_torch.supernet.cell import MixedCell, Switch, annotated
from naslib_torch.trainer.account import full_training
from toy_training import CONV, SKIP

AS_ALONE = SupernetSettings(affine=True, extra_norms=False, batch_norm="running")
POOL = nas.Op("max_pool_3")


def supernet_of(benchmark, settings=AS_ALONE, meter=None):
    trainer = benchmark.trainer_factory(benchmark.schedules[-1].length)(meter or Meter(), 1)
    return trainer.supernet(settings)


def one_hot(relaxation, architecture):
    mixture = np.zeros(relaxation.width)
    for decision in relaxation.decisions:
        idle = not relaxation.matters(decision.position, architecture)
        off = idle and len(decision.options) > len(decision.choice.values)
        mixture[decision.span][-1 if off else architecture[decision.position]] = 1
    return mixture


def copy_weights(supernet, alone, architecture):
    """Give a stand-alone network the weights of its path through the supernet."""
    space = supernet.relaxation.space

    def copy(source, target):
        if not isinstance(source, MixedCell):
            own = (dict(m.named_parameters(recurse=False)) for m in (source, target))
            for mine, theirs in zip(*(d.values() for d in own), strict=True):
                theirs.data.copy_(mine)
            for pair in zip(source.children(), target.children(), strict=True):
                copy(*pair)
            return
        assert isinstance(target, GraphCell)
        for key, module in target.modules_at.items():
            op = (space.template.edges if isinstance(key, tuple) else space.template.nodes)[key][
                "op"
            ]
            index = architecture[space.positions[op.name]] if isinstance(op, nas.Choice) else 0
            pairs = source.modules_at[key][index].parameters(), module.parameters()
            for mine, theirs in zip(*pairs, strict=True):
                theirs.data.copy_(mine)

    copy(supernet.network, alone)


def wired():
    """A user's space with every kind of choice: ops on nodes and edges, parents, presence."""
    template = nx.DiGraph(outputs=("out",))
    template.add_edge("in", "a", op=nas.Choice("edge", [CONV, SKIP, nas.Op("none", zero=True)]))
    template.add_node("b", op=nas.Choice("node", [CONV, POOL]))
    template.add_edge("a", "b", present=nas.Choice.present("link"))
    template.add_node("c", op=CONV, parents=nas.Choice.parents("reads", ["in", "a", "b"], count=2))
    template.add_node("out", combine="mean")
    template.add_edges_from([("a", "out"), ("b", "out"), ("c", "out")], loose=True)
    space = nas.GraphSpace(template, name="wired")
    return nt.live_benchmark(space, toy_training.images(), width=4, epochs=1, batch_size=8)


@pytest.mark.parametrize(
    "space", ["nasbench201", "minibench", "darts", "darts-rnn", "nasbench-macro", "wired"]
)
def test_a_path_and_its_one_hot_mixture_equal_the_stand_alone_network(space):
    benchmark = wired() if space == "wired" else tiny_live.scaled_down(space)
    supernet, rng = supernet_of(benchmark), np.random.default_rng(0)
    blueprint = benchmark.recipe(1).blueprint
    inputs = supernet.batch("train").batch.inputs
    draws = [benchmark.space.sample(rng) for _ in range(3)]
    for architecture in benchmark.space.architectures() if space == "wired" else draws:
        alone = blueprint.network(architecture)
        copy_weights(supernet, alone, architecture)
        expected = alone.train(space != "darts-rnn")(inputs)
        for subnet in (architecture, one_hot(supernet.relaxation, architecture)):
            supernet.select(subnet)
            outputs = supernet.network.train(space != "darts-rnn")(inputs)
            torch.testing.assert_close(outputs, expected, atol=1e-4, rtol=1e-4)


def test_a_mixture_is_the_weighted_sum_of_its_paths():
    # This space's output is linear in each choice, so paths are an oracle for mixtures.
    supernet = supernet_of(tiny_live.needle())
    inputs, mixture = torch.randn(5, 2), np.array([0.1, 0.2, 0.3, 0.4, 0.25, 0.75])

    def outputs(subnet):
        supernet.select(subnet)
        return supernet.network(inputs)

    paths = supernet.relaxation.space.architectures()
    expected = sum(mixture[op] * mixture[4 + reads] * outputs((op, reads)) for op, reads in paths)
    torch.testing.assert_close(outputs(mixture), expected)


def test_a_mixture_is_validated_as_its_path_is_and_an_edge_without_weights_is_absent():
    benchmark = tiny_live.scaled_down("robustdarts-s2")  # it has no op that stands for absence
    supernet, path = supernet_of(benchmark), benchmark.space.sample(np.random.default_rng(0))
    mixture = one_hot(supernet.relaxation, path)
    for decision in supernet.relaxation.decisions:
        mixture[decision.span] *= supernet.relaxation.matters(decision.position, path)
    assert mixture.sum() == 16
    outputs = []
    supernet.network.register_forward_hook(lambda *call: outputs.append(call[-1]))
    assert supernet.validate(mixture) == supernet.validate(path)
    torch.testing.assert_close(*outputs)


@pytest.mark.parametrize(("kind", "size"), [("normal", 6), ("reduce", 6), ("reduce", 5)])
def test_partial_channels_mix_the_first_quarter_and_shuffle_as_pc_darts_does(kind, size):
    template = nx.DiGraph()
    template.add_edge("in", "out", op=nas.Choice("op", [CONV, POOL, SKIP]))
    graph, switch = annotated(Relaxation(nas.GraphSpace(template))), Switch()
    slot = Slot(inputs=(12,), channels=12, style=Style(), stride=1 + (kind == "reduce"))
    cell = MixedCell(graph, slot, OPS, switch, partial_channels=4)
    shares, edge, inputs = (0.2, 0.3, 0.5), 0.6, torch.randn(2, 12, size, size)
    switch.shares = {0: {i: edge * share for i, share in enumerate(shares)}}
    ops = cell.modules_at["in", "out"]
    mixed = sum(share * op(inputs[:, :3]) for share, op in zip(shares, ops, strict=True))
    rest = torch.nn.functional.max_pool2d(inputs[:, 3:], slot.stride, ceil_mode=True)
    expected = edge * torch.nn.functional.channel_shuffle(torch.cat([mixed, rest], dim=1), 4)
    torch.testing.assert_close(cell(inputs), expected)
    assert nt.count_parameters(ops[0]) == 3 * 3 * 9 + 2 * 3


def test_fine_tuning_starts_afresh_at_a_constant_share_of_the_rate():
    supernet = supernet_of(tiny_live.needle())
    mixture, batch = supernet.relaxation.softmax(np.zeros(6)), supernet.batch("train")
    supernet.train(supernet.batch("train"), mixture, 0.0)
    for _ in range(2):
        supernet.fine_tune(0.1)
        before = torch.nn.utils.parameters_to_vector(supernet.network.parameters())
        supernet.train(batch, mixture, 1.0)
        moved = torch.nn.utils.parameters_to_vector(supernet.network.parameters()) - before
        # Adam's first step moves each weight by the rate.
        assert moved.abs().max().item() == pytest.approx(0.003, rel=1e-3)


def test_a_path_trains_only_its_own_ops():
    benchmark = tiny_live.scaled_down("nasbench1shot1-1")
    supernet = supernet_of(benchmark)
    # The output reads the input and block 1, so blocks 2 to 4 are loose ends.
    path = (0, 0, 0, 0, 0, 1, 1, 1, 1)
    cell = next(m for m in supernet.network.modules() if isinstance(m, MixedCell))
    ran = []
    for key, modules in cell.modules_at.items():
        for index, module in enumerate(modules):
            module.register_forward_hook(lambda *_, at=(key, index): ran.append(at))
    before = {name: weights.clone() for name, weights in cell.named_parameters()}
    supernet.train(supernet.batch("train"), path, 0.0)
    assert ran == [((0, 1), 0), (1, 1), ((0, "output"), 0)]
    moved = [name for name, now in cell.named_parameters() if not torch.equal(now, before[name])]
    assert len(moved) == 3 * len(ran)


def test_the_recurrent_supernet_has_one_matrix_a_state_as_darts_has():
    benchmark = tiny_live.scaled_down("darts-rnn")
    alone = benchmark.measurer()(benchmark.space.sample(np.random.default_rng(0)))
    network = supernet_of(benchmark, SupernetSettings()).network
    assert nt.count_parameters(network) == alone["parameters"]


def test_the_batch_norm_mode_decides_whether_validation_depends_on_the_training_so_far():
    for mode, tracked in (("batch", False), ("running", True)):
        network = supernet_of(toy_training.toy(), SupernetSettings(batch_norm=mode)).network
        norms = [m for m in network.eval().modules() if isinstance(m, torch.nn.BatchNorm2d)]
        assert {(m.track_running_stats, m.training) for m in norms} == {(tracked, False)}
    assert nas.Method("darts:batch_norm=running").settings["batch_norm"] == "running"


@pytest.mark.parametrize("space", ["nasbench201", "nasbench1shot1-2"])
def test_metered_work_agrees_with_torchs_flop_counter(space):
    benchmark, meter = tiny_live.scaled_down(space), Meter()
    supernet, unit = supernet_of(benchmark, meter=meter), full_training(benchmark.recipe(1))
    mixture = supernet.relaxation.softmax(np.zeros(supernet.relaxation.width))
    path, batch = benchmark.space.sample(np.random.default_rng(3)), supernet.batch("train")
    for work in (
        lambda: supernet.train(batch, mixture, 0.5),
        lambda: supernet.train(batch, path, 0.5),
        lambda: supernet.gradients(batch, mixture),
        lambda: supernet.gradients(batch, mixture, of_weights=True),
        lambda: supernet.lookahead(batch, mixture, 0.5),
        lambda: supernet.validate(path),
    ):
        meter.evaluations = 0.0
        with FlopCounterMode(display=False) as counter:
            work()
        assert 2 * unit * meter.evaluations == pytest.approx(counter.get_total_flops(), rel=1e-9)


def test_second_derivatives_and_scores_are_metered_as_torch_counts_them():
    benchmark, meter = tiny_live.needle(depth=2), Meter()
    trainer, unit = benchmark.trainer_factory(2)(meter, 1), full_training(benchmark.recipe(2))
    supernet = trainer.supernet(AS_ALONE)
    batch, mixture = supernet.batch("valid"), supernet.relaxation.softmax(np.zeros(6))
    scores = [lambda n=n: trainer.proxy(n, (2, 1)) for n in ("synflow", "naswot", "jacov", "snip")]
    for work in (lambda: supernet.curvature(batch, mixture).times(np.ones(6)), *scores):
        meter.evaluations = 0.0
        with FlopCounterMode(display=False) as counter:
            work()
        assert 2 * unit * meter.evaluations == pytest.approx(counter.get_total_flops(), rel=1e-9)


def test_an_evaluation_is_the_mean_work_of_training_each_architecture():
    benchmark, flops = toy_training.toy(), []
    recipe = benchmark.recipe(3)
    for architecture in benchmark.space.architectures():
        with FlopCounterMode(display=False) as counter:
            recipe.training(architecture, 0).run_epoch()
        flops.append(3 * counter.get_total_flops())
    assert 2 * full_training(recipe) == pytest.approx(np.mean(flops))


def test_wrong_subnets_and_spaces_are_refused():
    supernet = supernet_of(tiny_live.needle())
    for subnet in ((9, 0), np.ones(3), np.zeros(6)):
        with pytest.raises(nas.InputError, match="needle"):
            supernet.train(supernet.batch("train"), subnet, 0.0)
    sized = nt.live_benchmark("nats-size", toy_training.images(), epochs=1)
    with pytest.raises(nas.InputError, match="leave partial_channels and batch_norm"):
        supernet_of(sized)


def test_a_strided_pointwise_convolution_of_few_channels_can_be_trained():
    # Torch's own ends the process on some CPUs.
    conv = Style().conv(5, 10, stride=2)
    inputs = torch.randn(2, 5, 7, 8).contiguous(memory_format=torch.channels_last).requires_grad_()
    for _ in range(30):
        conv(inputs).sum().backward()
    expected = torch.nn.functional.conv2d(inputs.contiguous(), conv.weight, stride=2)
    torch.testing.assert_close(conv(inputs), expected)
