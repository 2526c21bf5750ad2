"""A file on GitHub that is pinned by its checksum."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from naslib_core.data import data_folder
from naslib_core.errors import MissingDataError

_GITHUB = "https://raw.githubusercontent.com"


class Download(NamedTuple):
    """A raw file of one commit. ``NASLIB_MIRROR``, a folder or a URL, stands in for GitHub."""

    url: str
    sha256: str

    def get(self, *, progress: bool) -> Path:
        """Return the checked file."""
        import pooch

        host = os.environ.get("NASLIB_MIRROR") or _GITHUB
        where = host.rstrip("/") + self.url.removeprefix(_GITHUB)
        path = Path(where).expanduser()
        try:
            if "://" in where:
                path = data_folder() / "downloads" / f"{self.sha256[:12]}-{path.name}"
                path.parent.mkdir(parents=True, exist_ok=True)
                pooch.get_logger().setLevel("WARNING")
                pooch.retrieve(where, self.sha256, path.name, path.parent, progressbar=progress)
            elif hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
                raise ValueError(f"its SHA-256 is not {self.sha256}")
        except (OSError, ValueError) as error:
            raise MissingDataError(
                f"could not get {where}: {error}\nTry again, or set NASLIB_MIRROR to a folder or "
                f"URL that holds a copy of {self.url}"
            ) from error
        return path
