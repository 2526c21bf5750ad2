"""The size space of NATS-Bench, from the official archives."""

from __future__ import annotations

from pathlib import Path

from naslib_benchmarks.cached import TableSource, expecting
from naslib_benchmarks.nats import read_release
from naslib_core import Card
from naslib_spaces.nats_size import NatsSize

CARD = Card(
    summary="Networks of five widths trained",
    source="https://github.com/D-X-Y/NATS-Bench",
    licence="MIT",
    citation="Dong, Liu, Musial and Gabrys (2021). NATS-Bench. arXiv:2009.00437",
    bibtex="""@article{dong2021nats,
  title = {{NATS-Bench}: Benchmarking {NAS} Algorithms for Architecture Topology and Size},
  author = {Dong, Xuanyi and Liu, Lu and Musial, Katarzyna and Gabrys, Bogdan},
  journal = {IEEE Transactions on Pattern Analysis and Machine Intelligence},
  year = {2021}
}""",
    notes=("Training times are the release's estimates, alike for all trainings of a network.",),
)


class Source(TableSource):
    name = "nats-size"
    tables = ("nats-size/cifar10", "nats-size/cifar100", "nats-size/imagenet16-120")
    source, licence, citation = CARD.source, CARD.licence, CARD.citation
    size = "1.1 GB"
    by_hand = (
        "Download NATS-sss-v1_0-50262-simple.tar from "
        "https://drive.google.com/file/d/1scOMTUwcQhAMa_IMedp9lTzwmgqHLGgA."
    )

    def import_path(self, path: Path, *, progress: bool = True) -> list[Path]:
        expected = (
            "NATS-sss-v1_0-50262-simple as a tar or a folder, or NATS-sss-v1_0-50262.pickle.pbz2. "
            f"{self.by_hand}"
        )
        with expecting(path, expected):
            tables = read_release(path, self.name, NatsSize(), (1, 12, 90), CARD, progress=progress)
        return self.store(tables)
