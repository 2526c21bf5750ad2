"""Seeded mutation fuzzing of the parsers: each input is read, or refused with ``InputError``."""

import base64
import contextlib
import json
import random
import time
from unittest import mock

import numpy as np

import naslib_core as nas
import release_files
from naslib_core.registry import catalog
from naslib_core.study.study_file import run_study_file

SLOWEST_SECONDS = 20

WORDS = [
    *(bytes([character]) for character in b"()[]{},:=|~+'\"\\%#.- \n\0\xff"),
    *b"None null true nan inf -1 0 1e999 2.5 99999999999999999999 [] {} range(2,6)".split(),
    *(word.encode() for word in ("\u0663", "\u00b2", "\u2028", "(" * 500, "[" * 2000, "9" * 5000)),
]


def mutated(data, rng, others=()):
    """Return the bytes after one to three random edits."""
    for _ in range(rng.choice((1, 1, 2, 3))):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice((0, 1, 1, 2, 5, 20))
        donor = rng.choice([data, *others])
        at = rng.randrange(len(donor) + 1)
        inserts = (b"", rng.choice(WORDS), bytes([rng.randrange(256)]), donor[at : at + 12])
        data = data[:start] + rng.choice(inserts) + data[end:]
    return data


def _text(data):
    return data.decode(errors="surrogateescape")


def methods(folder):
    names = [entry.name for entry in catalog().entries("method") if entry.extra is None]
    seeds = [str(nas.Method(name)) for name in names] + ["best-of:k=4,method=(tpe:gamma=0.2)"]

    def read(data):
        method = nas.Method(_text(data))
        assert nas.Method(str(method)).settings == method.settings

    yield [seed.encode() for seed in seeds], read


def architectures(folder):
    rng = np.random.default_rng(0)
    for entry in catalog().entries("space"):
        space = nas.get_space(entry.name)

        def read(data, space=space):
            architecture = space.parse(_text(data))
            assert space.is_valid(architecture)
            assert space.parse(space.format(architecture)) == architecture

        yield [space.format(space.sample(rng)).encode() for _ in range(5)], read


STUDY = b"""seeds = [1, 2]
noise = "run"
workers = 2
objectives = []
methods = ["local-search:initial=2", { name = "random-search", label = "a", seeds = 1 }]
[budget]
evaluations = 3
[[benchmarks]]
path = "t.csv"
choices = ["a", "b"]
valid = "v"
maximize = true
"""


def study_files(folder):
    (folder / "t.csv").write_text("a,b,v\n1,x,0.5\n2,x,0.6\n1,y,0.1\n")

    def read(data):
        (folder / "study.toml").write_bytes(data)
        planned = mock.patch("naslib_core.study.compare.run_study", side_effect=StopIteration)
        with planned, contextlib.suppress(StopIteration):  # read and planned, but not run
            run_study_file(folder / "study.toml", progress=False)

    yield [STUDY], read


def tfrecords(folder):
    from naslib_benchmarks.nasbench101 import Source

    cell = {"hash": "b49ac8c578b4561d79ac7087988f1c61", "adjacency": "010001000", "ops": "0"}
    training = release_files.Training(cell | {"params": 10177674}, 108, 0.9, 0.8, 100.0)
    payload, path = release_files.nasbench101_payload(training), folder / "cells.tfrecord"
    *head, metrics = json.loads(payload)

    def read(data):
        path.write_bytes(data)
        Source().import_path(path, progress=False)

    def framed(data):  # with right checksums, so that damage reaches the inner layers
        read(release_files.write_tfrecord(path, [data, payload]).read_bytes())

    def encoded(data):
        framed(json.dumps([*head, base64.b64encode(data).decode()]).encode())

    yield [release_files.write_tfrecord(path, [payload] * 2).read_bytes()], read
    yield [payload], framed
    yield [base64.b64decode(metrics)], encoded


PARSERS = (methods, architectures, study_files, tfrecords)


def fuzz(parser, folder, inputs, seed=0):
    """Feed about that many inputs to a parser. Return the faults, and how many inputs it read."""
    rng, faults, accepted = random.Random(seed), {}, 0
    targets = list(parser(folder))
    for seeds, read in targets:
        for _ in range(inputs // len(targets)):
            data, began = mutated(rng.choice(seeds), rng, seeds), time.process_time()
            try:
                with contextlib.suppress(nas.InputError):
                    read(data)
                    accepted += 1
            except Exception as error:
                faults.setdefault(f"{type(error).__name__}: {error}"[:80], data[:400])
            if time.process_time() - began > SLOWEST_SECONDS:
                faults.setdefault("too slow", data[:400])
    return faults, accepted
