"""Spaces whose networks differ in size. Their laws are checked by the conformance tests."""

import collections

import networkx as nx
import numpy as np
import pytest

import naslib_core as nas
from naslib_core.space import encodings

UNROLLED = ["nasbench-mr", "accel-nasbench", "hw-gpt-s", "hw-gpt-l", "nasbench-bert", "nmt-hpo"]
BERT = "128 LT_DFT-h4-f1024x3 DSC_9-h2-f512x1"


def ops(space, text):
    graph = space.graph(space.parse(text))
    return [str(op) for node in nx.topological_sort(graph) if (op := graph.nodes[node].get("op"))]


def test_the_macro_space_has_the_published_count_of_each_length():
    space = nas.get_space("transnas-macro")
    lengths = collections.Counter(len(space.graph(a)) - 2 for a in space.architectures())
    assert lengths == {4: 210, 5: 750, 6: 2_296}
    graph = space.graph(space.parse("64-1234-basic"))
    shapes = [(data["width"], data["stride"]) for data in graph.nodes.values() if data]
    assert shapes == [(64, 1), (128, 1), (128, 2), (256, 2)]


def test_a_graph_has_a_node_for_each_layer_that_is_there():
    bert = ["LT_DFT", "feed_forward_x3", "DSC_9", "feed_forward_x1"]
    assert ops(nas.get_space("nasbench-bert"), BERT) == bert
    gpt = "192 bias " + "h4m2 " * 9 + "h12m3"
    assert ops(nas.get_space("hw-gpt-s"), gpt)[17:] == ["mlp_2", "attention_12", "mlp_3"]
    mobile = "e6k5l2se" + " e1k3l1" * 6
    assert ops(nas.get_space("accel-nasbench"), mobile) == ["MB6_K5_SE"] * 2 + ["MB1_K3"] * 6
    translation = "bpe=10000|layers=4|width=256|hidden=1024|heads=8|learning_rate=0.001"
    assert ops(nas.get_space("nmt-hpo"), translation) == ["encoder"] * 4 + ["decoder"] * 4


def test_a_layer_that_is_not_there_has_no_settings():
    space = nas.get_space("nasbench-bert")
    shallow = space.parse(BERT)
    assert space.canonical((*shallow[:-1], 1)) == shallow
    assert space.code(shallow)[-4:] == [space.values(shallow)["op_1"], 2, 512, 1]
    assert len(space.neighbors(shallow)) == 2 + 2 * (5 + 3)


@pytest.mark.parametrize("name", [*UNROLLED, "transnas-macro"])
def test_graph_encodings_count_the_ops_of_the_real_graph(name):
    space, rng = nas.get_space(name), np.random.default_rng(1)
    sample = [space.sample(rng) for _ in range(10)]
    counted = encodings.Statistics(space).parts(sample)["counts"][:, -1]
    graphs = map(space.graph, sample)
    placed = [sum("op" in data for data in (*g.nodes.values(), *g.edges.values())) for g in graphs]
    assert counted.tolist() == placed
    assert len(set(placed)) > 1


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("transnas-macro", "64-1111-basic", "one to four strides"),
        ("transnas-micro", "64-41414-4_00_000", "from 0 to 3"),
        ("nasbench-mr", "16_64-1_1_3_128", "5 values, not 27"),
        ("accel-nasbench", "e6k5l4" + " e1k3l1" * 6, "block0_l=4 is not one of"),
        ("accel-nasbench", "e6k5l2s" + " e1k3l1" * 6, "notation"),
        ("hw-gpt-s", "192 bias h4m2", "layers=1 is not"),
        ("hw-gpt-s", "192 nobias" + " h4m2" * 10, "notation"),
        ("nasbench-bert", BERT.replace("DSC_9", "DSC_7"), "op_1='DSC_7' is not"),
    ],
)
def test_wrong_text_is_refused_with_its_cause(name, text, cause):
    with pytest.raises(nas.InputError, match=cause):
        nas.get_space(name).parse(text)
