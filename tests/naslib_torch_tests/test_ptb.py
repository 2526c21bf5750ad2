"""The real Penn Treebank: its download, its counts, and the example that trains on it."""

import functools
import http.server
import runpy
import shutil
import sys
import threading
from pathlib import Path

import pytest
import torch

import naslib_core as nas
from naslib_torch.data import official
from naslib_torch.data.ptb import Ptb


@pytest.mark.parametrize(
    ("split", "lines", "tokens", "unknown"),
    [
        ("train", 42_068, 929_589, 45_020),
        ("valid", 3_370, 73_760, 3_485),
        ("test", 3_761, 82_430, 4_794),
    ],
)
def test_the_splits_have_their_known_counts(fetch, split, lines, tokens, unknown):
    fetch("ptb")
    arrays = Ptb().arrays()
    text = arrays["words"][arrays[f"{split}_tokens"]]
    assert len(arrays["words"]) == 10_000
    assert (len(text), (text == "<eos>").sum(), (text == "<unk>").sum()) == (tokens, lines, unknown)


def test_a_unigram_model_has_its_known_perplexities(fetch):
    fetch("ptb")
    data = official.ptb()
    train, valid, test = (
        torch.cat([split.inputs[:1], split.targets])
        for split in (data.search.train, data.search.valid, data.test)
    )
    surprise = (len(train) / train.bincount().double()).log()
    found = [float(surprise[tokens].mean().exp()) for tokens in (valid, test)]
    assert found == pytest.approx([687.026, 639.301], abs=5e-4)
    for name in ("darts/ptb", "nasbench-nlp/ptb/live"):
        benchmark = nas.get_benchmark(name)
        assert (benchmark.task.outputs, benchmark.card.notes) == (10_000, ())


@pytest.mark.parametrize("served", [False, True])
def test_only_the_pinned_text_is_installed(served, real_data, tmp_path, monkeypatch, naslib):
    mirror = tmp_path / "mirror"
    shutil.copytree(
        real_data / "mirror/wojzaremba", mirror / "wojzaremba", copy_function=shutil.copyfile
    )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=mirror)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("NASLIB_MIRROR", url if served else str(mirror))
        monkeypatch.setenv("NASLIB_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            file = next(mirror.rglob("ptb.test.txt"))
            whole = file.read_bytes()
            file.write_bytes(whole[:-1])
            status, _, message = naslib("data", "fetch", "ptb")
            assert (status, "dd65dff31e70846b" in message) == (2, True)
            with pytest.raises(nas.InputError, match="naslib data fetch ptb"):
                nas.get_benchmark("darts/ptb")
            file.write_bytes(whole)
            assert "Licence: unverified" in naslib("data", "fetch", "ptb").out
        finally:
            server.shutdown()
    assert len(official.ptb().test) == 82_429
    assert Ptb.on_request


def test_the_example_runs_on_the_start_of_each_text(fetch, monkeypatch):
    fetch("ptb")
    arrays = Ptb().arrays()
    short = {name: values[: 2_000 if "tokens" in name else None] for name, values in arrays.items()}
    monkeypatch.setattr(Ptb, "arrays", lambda _: short | {"train_tokens": arrays["train_tokens"]})
    monkeypatch.setattr(sys, "argv", ["penn_treebank.py", "10000"])
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "penn_treebank.py"))
    assert example["score"].test < 2_000  # a uniform guess has 10,000
