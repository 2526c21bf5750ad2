import dataclasses
import functools
import http.server
import importlib.util
import json
import shutil
import subprocess
import sys
import threading
import types

import pytest

import naslib_core as nas
import release_files as files
from naslib_benchmarks import cached
from naslib_benchmarks.cached import table_path
from naslib_benchmarks.nasbench_macro import RELEASE
from naslib_core.data import DataSource, data_folder
from naslib_core.errors import MissingDataError
from naslib_core.registry import catalog
from naslib_core.store.table_file import read_table, write_table

IMPORTED = ["nasbench101", "nasbench201", "nats-size", "nas-hpo", "nasbench-nlp", "nasbench-macro"]
MACRO = "nasbench-macro/cifar10"


def contents(folder):
    return {path: path.read_bytes() for path in (folder / "tables").rglob("*") if path.is_file()}


@pytest.fixture
def served(real_data, tmp_path, empty_cache, monkeypatch):
    """The Macro file, behind a mirror on loopback."""
    location = RELEASE.url.split("/", 3)[3]
    path = tmp_path / "site" / location
    path.parent.mkdir(parents=True)
    path.write_bytes((real_data / "mirror" / location).read_bytes())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("NASLIB_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield path
        server.shutdown()


@pytest.fixture
def compact(fetch, data_cache, tmp_path, monkeypatch):
    """A cache of this test's own with the compact NAS-Bench-201 in it."""
    fetch("nasbench201")
    shutil.copytree(data_cache / "tables/nasbench201", tmp_path / "tables/nasbench201")
    monkeypatch.setenv("NASLIB_DATA", str(tmp_path))
    return tmp_path


def test_the_list_credits_every_source_and_writes_nothing(naslib, empty_cache):
    rows = {row["name"]: row for row in json.loads(naslib("data", "list", "--json").out)}
    for name in [*IMPORTED, *files.REPOSITORIES, "nasbench-graph"]:
        assert all(rows[name][key] for key in ("source", "licence", "citation", "size"))
        assert rows[name]["edition"] == ("light" if name == "nasbench-graph" else None)
    assert "not installed" in naslib("data", "list").out
    assert not empty_cache.exists()


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("nasbench201/cifar100", "naslib data fetch nasbench201"),
        ("nasbench1shot1/2", "naslib data fetch nasbench101"),
        ("nats-size/cifar10", "naslib data import nats-size PATH"),
        ("nasbench-nlp/ptb", "naslib data import nasbench-nlp PATH"),
    ],
)
def test_a_missing_table_names_its_command(empty_cache, name, command):
    with pytest.raises(MissingDataError, match=command):
        nas.get_benchmark(name)


def test_wrong_calls_name_the_remedy(naslib, empty_cache, monkeypatch, tmp_path):
    for arguments, remedy in [
        (["fetch", "nasbench210"], "did you mean 'nasbench201'"),
        (["fetch", "nats-size"], "https://drive.google.com/file/d/1scOMTUwcQhAMa"),
        (["import", "nasbench-graph", tmp_path], "naslib data fetch nasbench-graph"),
    ]:
        status, _, message = naslib("data", *arguments)
        assert (status, remedy in message) == (2, True), message
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "'tables' extra" in naslib("data", "fetch", "nas-hpo").err
    assert not empty_cache.exists()


@pytest.mark.parametrize("name", IMPORTED)
def test_foreign_files_are_told_what_was_expected(naslib, real_data, tmp_path, empty_cache, name):
    foreign = [tmp_path / "missing", tmp_path / "folder"]
    foreign[1].mkdir()
    for suffix in ("tar", "zip", "pth", "pickle.pbz2", "hdf5", "json"):
        for i, content in enumerate([b"", b"<html>Quota exceeded</html>", b"[1]", b"[" * 9_999]):
            foreign.append(tmp_path / f"{i}.{suffix}")
            foreign[-1].write_bytes(content)
    foreign += [
        path
        for owner, path in {
            "nasbench101": real_data / "samples/energy_4V9E.tfrecord",
            "nats-size": files.nats_folder(real_data, "sss"),
            "nasbench-nlp": next(real_data.glob("mirror/fmsnew/*/*/*/logs.zip")),
            "nasbench-macro": next(real_data.glob("mirror/xiusu/*/*/data/*.json")),
        }.items()
        if owner != name
    ]
    for path in foreign:
        with pytest.raises(nas.InputError, match="Expected ") as refusal:
            files.import_release(name, path)
        assert str(path) in str(refusal.value)
    assert naslib("data", "import", name, foreign[2]).status == 2
    assert not contents(empty_cache)


def test_a_bad_download_leaves_the_old_table(naslib, served, empty_cache):
    assert naslib("data", "fetch", "nasbench-macro").status == 0
    before = contents(empty_cache)
    shutil.rmtree(empty_cache / "downloads")
    served.write_bytes(served.read_bytes()[:-1])
    status, _, message = naslib("data", "fetch", "nasbench-macro")
    assert (status, RELEASE.sha256 in message) == (2, True)
    served.unlink()
    assert "404" in naslib("data", "fetch", "nasbench-macro").err
    assert contents(empty_cache) == before
    assert not list((empty_cache / "downloads").iterdir())


def test_two_processes_may_fetch_at_once(served, empty_cache):
    command = [sys.executable, "-m", "naslib_core", "data", "fetch", "nasbench-macro"]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait(120) for process in processes] == [0, 0]
    assert nas.get_benchmark(MACRO).space.size == 3_969
    assert list(contents(empty_cache)) == [table_path(MACRO)]


def test_fetching_again_mends_a_damaged_table_and_clears_leftovers(naslib, real_data, empty_cache):
    naslib("data", "fetch", "nasbench-macro")
    before, path = contents(empty_cache), table_path(MACRO)
    path.write_bytes(before[path][:90_000] + b"spoilt" + before[path][90_006:])
    path.with_name(f".{path.name}.0a1b2c3d.partial").write_bytes(b"half")
    with pytest.raises(nas.InputError, match="damaged"):
        nas.get_benchmark(MACRO)
    assert naslib("data", "fetch", "nasbench-macro").status == 0
    assert contents(empty_cache) == before


def test_an_interrupted_import_changes_none_of_its_tables(real_data, empty_cache, monkeypatch):
    sample = files.nats_folder(real_data, "sss")
    files.import_release("nats-size", sample / "000011.pickle.pbz2")
    before = contents(empty_cache)

    def interrupted(table, path):
        write_table(table, path)
        if "imagenet" in table.name:
            raise KeyboardInterrupt

    monkeypatch.setattr(cached, "write_table", interrupted)
    with pytest.raises(KeyboardInterrupt):
        files.import_release("nats-size", sample)
    assert contents(empty_cache) == before


def test_a_partial_file_says_so_and_never_replaces_a_whole_table(naslib, real_data, compact):
    before = contents(compact)
    arguments = "data", "import", "nasbench201", files.nats_folder(real_data, "tss")
    status, _, message = naslib(*arguments)
    assert (status, contents(compact)) == (2, before)
    assert "15,625 architectures" in message
    shutil.rmtree(compact / "tables")
    assert "partial (3 of 15,625 architectures)" in naslib(*arguments).out
    assert "partial" in nas.get_benchmark("nasbench201/cifar10").card.notes[0]


def test_fetch_keeps_a_whole_official_table(naslib, compact):
    path = table_path("nasbench201/cifar10")
    table = read_table(path)
    table.card = dataclasses.replace(table.card, edition="official")
    write_table(table, path)
    status, out, message = naslib("data", "fetch", "nasbench201")
    assert (status, "kept the official edition" in message) == (0, True)
    assert "nasbench201/cifar10: official; nasbench201/cifar100: compact" in out


def test_a_table_under_another_name_is_refused(compact):
    table_path("nasbench201/cifar100").replace(table_path("nasbench201/cifar10"))
    with pytest.raises(nas.InputError, match="holds nasbench201/cifar100"):
        nas.get_benchmark("nasbench201/cifar10")


def test_a_clone_of_a_repository_is_imported_only_as_released(naslib, real_data, empty_cache):
    clone = shutil.copytree(next(real_data.glob("mirror/*/hpo_nmt")), empty_cache / "clone")
    assert naslib("data", "import", "nmt-hpo", clone).status == 0
    assert nas.get_benchmark("nmt-hpo/sw-en").best.valid == 26.09
    before, edited = contents(empty_cache), next(clone.rglob("ja-en.evals"))
    edited.chmod(0o644)
    edited.write_text(edited.read_text().replace(".", ","))
    status, _, message = naslib("data", "import", "nmt-hpo", clone)
    assert (status, "datasets/ja-en.evals" in message, contents(empty_cache)) == (2, True, before)
    assert "Expected a folder" in naslib("data", "import", "hw-gpt", empty_cache / "nowhere").err


class Made(DataSource):
    """A source that fetches nothing but a mark of its own."""

    name = source = licence = citation = size = "made"

    def installed(self):
        return "whole" if (data_folder() / self.name).exists() else None

    def fetch(self, *, progress=True):
        (data_folder() / self.name).mkdir(parents=True)
        return []


class Private(Made):
    name, on_request = "private", True


class Manual(Made):
    name, fetch = "manual", DataSource.fetch


class Down(Made):
    name = "down"

    def fetch(self, *, progress=True):
        raise MissingDataError("the host is down")


def test_all_is_what_needs_no_hand_and_no_request_and_is_not_there(
    naslib, empty_cache, monkeypatch
):
    entries = {
        kind.name: types.SimpleNamespace(name=kind.name, load=lambda kind=kind: kind)
        for kind in (Down, Made, Manual, Private)
    }
    monkeypatch.setitem(catalog()._entries, "data", entries)
    status, out, message = naslib("data", "fetch", "all")
    assert (status, [path.name for path in empty_cache.iterdir()]) == (2, ["made"])
    assert "failed down: the host is down" in message
    assert "skipped manual: it must be downloaded by hand" in out
    del entries["down"]
    status, out, _ = naslib("data", "fetch", "all", "private")
    assert (status, Private().installed()) == (0, "whole")
    assert "skipped made: it is installed" in out


def test_a_source_that_lacks_a_table_is_not_complete(compact):
    source = catalog().find("data", "nasbench201").load()()
    assert source.complete()
    table_path("nasbench201/cifar100").unlink()
    assert (source.installed() is None, source.complete()) == (False, False)


@pytest.mark.parametrize("source", files.REPOSITORIES)
def test_the_list_of_benchmarks_says_what_each_table_holds(fetch, source):
    fetch(source)
    for name in catalog().find("data", source).load().tables:
        entry, table = catalog().find("benchmark", name), nas.get_benchmark(name)
        assert entry.summary.startswith(f"Table of {table.space.size:,} ")
        assert ("fidelities" in entry.offers) == (len(table.final.checkpoints) > 1)
