"""The folder that holds imported tables, and the contract of what fills it."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from pathlib import Path

import platformdirs

from naslib_core.errors import InputError


def data_folder() -> Path:
    """Return the data cache: ``NASLIB_DATA``, or else the user's cache folder."""
    moved = os.environ.get("NASLIB_DATA")
    return Path(moved).expanduser() if moved else platformdirs.user_cache_path("naslib-core")


class DataSource(ABC):
    """Data that benchmarks need, as ``naslib data`` shows and handles it."""

    name: str
    source: str
    licence: str
    citation: str

    size: str
    """Roughly how much there is to download, in words."""

    by_hand: str = ""
    """Which files can only be downloaded by hand, and from where."""

    on_request: bool = False
    """Whether it is fetched only when named, and not by ``naslib data fetch all``."""

    @abstractmethod
    def installed(self) -> str | None:
        """Return the edition that is on this machine, if any is."""

    def complete(self) -> bool:
        """Say whether ``naslib data fetch all`` has nothing to add to what is installed."""
        return self.installed() is not None

    def fetch(self, *, progress: bool = True) -> list[Path]:
        """Download and convert the data.

        Args:
            progress: Show a progress bar.

        Returns:
            The files that were written.
        """
        raise InputError(
            f"{self.name} cannot be downloaded by a program. {self.by_hand} "
            f"Then run: naslib data import {self.name} PATH"
        )

    def import_path(self, path: Path, *, progress: bool = True) -> list[Path]:
        """Convert data that were downloaded by hand.

        Args:
            path: The release's file or folder.
            progress: Show a progress bar.

        Returns:
            The files that were written.
        """
        raise InputError(f"{self.name} has no files to import; run: naslib data fetch {self.name}")
