"""The table that ships with the package. Opening it needs no torch."""

from pathlib import Path

from naslib_core import Table, read_table


def open_table(device: str | None = None) -> Table:
    """Return ``minibench/mnist1d``."""
    return read_table(Path(__file__).with_name("minibench_mnist1d.arrow")).training_on(device)
