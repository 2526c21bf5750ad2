"""What the machine, its software and the working directory were when runs were made."""

from __future__ import annotations

import functools
import os
import platform
import subprocess
from importlib import metadata
from pathlib import Path

from naslib_core.benchmark import fingerprint_of
from naslib_core.registry import catalog
from naslib_core.store.manifest import Environment

LIBRARIES = (
    "naslib-core",
    "numpy",
    "scipy",
    "scikit-learn",
    "networkx",
    "pyarrow",
    "pandas",
    "pydantic",
    "torch",
    "lightgbm",
    "optuna",
    "smac",
    "syne-tune",
)


@functools.cache
def environment(threads: int = 1) -> Environment:
    """Describe this process's hardware and software."""
    libraries = {}
    for name in LIBRARIES:
        for distribution in metadata.distributions(name=name):
            libraries[name] = distribution.version
            break
    return Environment(
        cpu=_cpu(),
        cores=os.cpu_count() or 1,
        gpus=gpus(),
        os=f"{platform.system()} {platform.release()} {platform.machine()}",
        python=platform.python_version(),
        libraries=libraries,
        plugins={plugin.distribution: plugin.version for plugin in catalog().plugins},
        threads=threads,
    )


def environment_key(described: Environment) -> str:
    """Return the key under which a manifest keeps an environment."""
    return fingerprint_of(described.model_dump(mode="json"))[:8]


def _cpu() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists():
        for line in cpuinfo.read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


@functools.cache
def gpus() -> tuple[str, ...]:
    """Return the names of the machine's NVIDIA GPUs, without importing torch."""
    listing = _output("nvidia-smi", "--query-gpu=name", "--format=csv,noheader")
    return tuple((listing or "").splitlines())


def git_state() -> tuple[str | None, bool]:
    """Return the working directory's commit, and whether tracked files differ from it."""
    described = _output("git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*")
    if not described:
        return None, False
    return described.removesuffix("-dirty"), described.endswith("-dirty")


def _output(*command: str) -> str | None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()
