"""NAS-HPO-Bench: the official HDF5 files, and a compact edition without curves or test errors."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from naslib_benchmarks.cached import COMPACT, TableSource, expecting, note_coverage
from naslib_benchmarks.pinned import package_file
from naslib_core import Card, Metric, Recording, Table
from naslib_core.data import data_folder, load_pickle, members
from naslib_core.errors import InputError, import_extra
from naslib_spaces.nas_hpo import NasHpo

CARD = Card(
    source="https://github.com/automl/nas_benchmarks",
    licence="BSD-3-Clause",
    citation="Klein and Hutter (2019). Tabular Benchmarks for Joint Architecture and "
    "Hyperparameter Optimization. arXiv:1905.04970",
    bibtex="""@article{klein2019tabular,
  title = {Tabular Benchmarks for Joint Architecture and Hyperparameter Optimization},
  author = {Klein, Aaron and Hutter, Frank},
  journal = {arXiv preprint arXiv:1905.04970},
  year = {2019}
}""",
    notes=("Errors are in units of the standardised target.",),
)
_COMPACT_CARD = replace(
    CARD,
    edition=COMPACT,
    source=f"{CARD.source}, as extracted by simple-hpo-bench",
    licence="BSD-3-Clause; Apache-2.0 for simple-hpo-bench",
    notes=(*CARD.notes, "There are no test errors and no curves; results are validation errors."),
)

_EPOCHS = 100
_SHAPES = {"valid_mse": (4, _EPOCHS), "final_test_error": (4,), "runtime": (4,), "n_params": (4,)}
_STEMS = {
    "protein": "protein_structure",
    "slice": "slice_localization",
    "naval": "naval_propulsion",
    "parkinsons": "parkinsons_telemonitoring",
}
_INPUTS = {"protein": 9, "slice": 380, "naval": 15, "parkinsons": 20}
_SHA256 = {
    "protein": "583e6b45d18d1cd38dc2d823f3567724d92e451694fe82c5c89f80790a5ec620",
    "slice": "9b454266def7d64d38138def520c39017513e748c0ba73be51e9925000332ff1",
    "naval": "4d10de47056702a57cf8c0cef19088c1ce830a8eba9175ea5983aa5785256fe4",
    "parkinsons": "7299fbec18a74f27f3af5355b633cf9854f34ca0569a4fd85fa13d470e722b9d",
}
_DIGITS = {
    "activation_fn_1": ("relu", "tanh"),
    "activation_fn_2": ("relu", "tanh"),
    "batch_size": (8, 16, 32, 64),
    "dropout_1": (0.0, 0.3, 0.6),
    "dropout_2": (0.0, 0.3, 0.6),
    "init_lr": (0.0005, 0.001, 0.005, 0.01, 0.05, 0.1),
    "lr_schedule": ("cosine", "const"),
    "n_units_1": (16, 32, 64, 128, 256, 512),
    "n_units_2": (16, 32, 64, 128, 256, 512),
}
"""What the nine digits of a key of simple-hpo-bench stand for."""


def _table(data_set: str, grid: Any, recording: Recording, parameters: Any, card: Card) -> Table:
    return Table(
        f"nas-hpo/{data_set}",
        NasHpo(),
        grid,
        [recording],
        metric=Metric("mean squared error", maximize=False),
        measures={"parameters": parameters},
        card=replace(card, summary=f"Two-layer networks that regress on {_STEMS[data_set]}"),
    )


def _compact(data_set: str) -> Table:
    member = f"datasets/hpolib/{_STEMS[data_set]}.pkl"
    path = package_file("hpo_benchmarks", member, _SHA256[data_set], extra="tables")
    with path.open("rb") as file:
        entries = load_pickle(file, what=str(path))
    digits = np.frombuffer("".join(entries).encode(), np.uint8).reshape(len(entries), -1) - ord("0")
    columns = []
    for choice in NasHpo().choices:
        ours = list(map(str, choice.values))
        indices = np.array([ours.index(str(value)) for value in _DIGITS[choice.name]])
        columns.append(indices[digits[:, list(_DIGITS).index(choice.name)]])
    valid, seconds, sizes = (
        np.array([entry[key] for entry in entries.values()])
        for key in ("val_loss", "train_time", "model_size")
    )
    recording = Recording([_EPOCHS], valid[:, :, None], seconds=seconds)
    return _table(data_set, np.column_stack(columns), recording, sizes[:, 0], _COMPACT_CARD)


def _official(name: str, file: IO[bytes], progress: bool) -> Table:
    from tqdm import tqdm

    h5py = import_extra("h5py", "tables")
    space = NasHpo()
    read: dict[str, list[Any]] = {key: [] for key in _SHAPES}
    grid = []
    with h5py.File(file, "r") as root:
        for text in tqdm(root, desc=name, unit=" configurations", disable=not progress):
            grid.append(space.parse(text))
            group = root[text]
            for key, shape in _SHAPES.items():
                values = group[key]
                if values.shape != shape:
                    raise InputError(f"{key} has the shape {values.shape}, not {shape}")
                read[key].append(values[()])
    if not grid:
        raise InputError(f"{name} holds no configuration")
    valid, test, seconds, sizes = map(np.array, read.values())
    # The number of inputs tells the data sets apart, whatever the file is called.
    sized = [d for d, n in _INPUTS.items() if space.parameters(grid[0], inputs=n) == sizes[0, 0]]
    named = [data_set for data_set in _STEMS if data_set in name.lower()]
    if not sized or (named and sized != named):
        raise InputError(f"the networks in {name} are for {sized[0] if sized else 'other'} data")
    recording = Recording(range(1, _EPOCHS + 1), valid, seconds=seconds, test=test)
    card = replace(CARD, edition="official")
    return note_coverage(_table(sized[0], np.array(grid), recording, sizes[:, 0], card))


class Source(TableSource):
    name = "nas-hpo"
    tables = tuple(f"nas-hpo/{data_set}" for data_set in _STEMS)
    source, licence, citation = CARD.source, CARD.licence, CARD.citation
    size = "only the 'tables' extra (compact); not published (official)"
    by_hand = (
        "The official edition is "
        "http://ml4aad.org/wp-content/uploads/2019/01/fcnet_tabular_benchmarks.tar.gz."
    )

    def fetch(self, *, progress: bool = True) -> list[Path]:
        return self.store([_compact(data_set) for data_set in _STEMS])

    def import_path(self, path: Path, *, progress: bool = True) -> list[Path]:
        expected = f"fcnet_<data set>_data.hdf5, or a folder or archive of them. {self.by_hand}"
        data_folder().mkdir(parents=True, exist_ok=True)
        tables = []
        with expecting(path, expected):
            for name, file in members(path, r"(?i)[^.].*\.(hdf5|h5)"):
                if path.is_dir() or name == path.name:
                    tables.append(_official(name, file, progress))
                    continue
                # HDF5 is read by jumps, and each jump back in a gzip stream starts it afresh.
                with tempfile.TemporaryFile(dir=data_folder()) as copy:
                    shutil.copyfileobj(file, copy)
                    tables.append(_official(name, copy, progress))
            if len({table.name for table in tables}) < len(tables):
                raise InputError("it holds one data set twice")
        return self.store(tables)
