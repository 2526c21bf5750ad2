"""``count_multiply_adds`` against counts worked out by hand."""

import contextlib

import networkx as nx
import pytest
import torch
from torch import nn

import naslib_core as nas
import naslib_torch as nt
from naslib_torch.trainer.passes import Passes
from toy_training import images

T, D = 10, 8
SEQUENCES = nt.Task("classification", (T, D), 2)
ATTENTION = 4 * T * D * D + 2 * T * T * D


class Call(nn.Module):
    def __init__(self, function, layer=None):
        super().__init__()
        self.function, self.layer = function, layer
        self.vector = nn.Parameter(torch.ones(D))

    def forward(self, x):
        return self.function(self, x)


def attention(**options):
    layer = nn.MultiheadAttention(D, 2, batch_first=True)
    return Call(lambda m, x: m.layer(x, x, x, **options), layer)


def encoder():
    layer = nn.TransformerEncoderLayer(D, 2, 16, batch_first=True)
    return nn.TransformerEncoder(layer, 2)


def fused(_, x):
    return nn.functional.scaled_dot_product_attention(*[x.unsqueeze(1)] * 3)


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (attention, ATTENTION),
        (lambda: attention(need_weights=False), ATTENTION),
        (encoder, 2 * (ATTENTION + 2 * T * D * 16)),
        (lambda: Call(fused), 2 * T * T * D),
        (lambda: nn.LSTM(D, 5, batch_first=True), T * 4 * 5 * (D + 5)),
        (lambda: nn.LSTM(D, 5, batch_first=True, bidirectional=True), 2 * T * 4 * 5 * (D + 5)),
        (lambda: nn.LSTM(D, 5, 2, bias=False), T * 4 * 5 * (D + 5 + 5 + 5)),
        (lambda: nn.GRU(D, 5, batch_first=True), T * 3 * 5 * (D + 5)),
        (lambda: nn.RNN(D, 5, batch_first=True), T * 5 * (D + 5)),
        (lambda: nn.ConvTranspose1d(T, 4, 3, stride=2), D * T * 4 * 3),
        (lambda: Call(lambda _, x: torch.einsum("btd,bsd->bts", x, x)), T * T * D),
        (lambda: Call(lambda m, x: x @ m.vector), T * D),
        (lambda: Call(lambda m, x: m.layer(m.vector.expand_as(x)), nn.Linear(D, 3)), T * D * 3),
        (lambda: Call(lambda m, x: m.layer(x, x), nn.Bilinear(D, D, 3)), T * 3 * D * D),
        (nn.ReLU, 0),
    ],
)
def test_every_product_is_counted_in_every_mode(make, expected, mode):
    with mode():
        assert nt.count_multiply_adds(make().eval(), SEQUENCES) == expected


def test_counting_leaves_the_network_and_torch_as_they_were():
    network = nn.Sequential(nn.BatchNorm1d(T).eval(), nn.BatchNorm1d(T))
    nt.count_multiply_adds(network, SEQUENCES)
    assert [module.training for module in network.modules()] == [True, False, True]
    assert network[1].num_batches_tracked == 0
    assert torch.backends.cudnn.enabled
    assert torch.backends.mha.get_fastpath_enabled()


@pytest.mark.parametrize("in_place", [False, True])
def test_the_backward_pass_is_counted_whether_or_not_an_activation_works_in_place(in_place):
    network = nn.Sequential(nn.Linear(D, 3), nn.ReLU(in_place), nn.Linear(3, 2))
    with Passes() as passes:
        outputs = network(torch.ones(1, T, D))
    outputs.sum().backward()
    assert passes.total == 2 * T * D * 3 + 3 * T * 3 * 2  # the inputs need no gradient


def test_a_recurrent_op_is_not_free_in_a_search():
    def lstm(site):
        layer = nn.LSTM(site.channels_in, site.channels_out, batch_first=True)
        return Call(lambda m, x: m.layer(x[:, :, 0].mT)[0].mT.unsqueeze(2), layer)

    template = nx.DiGraph()
    template.add_edge(0, 1, op=nas.Choice("op", ["identity", "lstm"]))
    settings = {"ops": {"lstm": lstm}, "family": nt.StackedCells(stages=1), "width": 4}
    measure = nt.live_benchmark(nas.GraphSpace(template), images((1, 12)), **settings).measurer()
    assert measure((1,))["multiply_adds"] - measure((0,))["multiply_adds"] == 12 * 4 * 4 * 8
