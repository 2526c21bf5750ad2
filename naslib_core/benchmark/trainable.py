"""What a live benchmark may offer beyond the contract, to leave models and tables behind."""

from __future__ import annotations

from pathlib import Path
from typing import Protocol, runtime_checkable

from naslib_core.benchmark.base import Outcome, Query, Score
from naslib_core.space import Architecture


@runtime_checkable
class SavesModels(Protocol):
    """A benchmark that can leave a trained model behind."""

    def train_and_save(
        self, architecture: Architecture, path: Path, *, seed: int, progress: bool
    ) -> Score:
        """Train by the final pipeline, write the model unless it diverged, and judge it."""


@runtime_checkable
class SavesTrainings(Protocol):
    """A benchmark that can leave behind the very model that a query trained."""

    def save_training(self, query: Query, outcome: Outcome, folder: Path) -> None:
        """Write the model of a training that did not fail into a folder."""


@runtime_checkable
class KnowsEquivalents(Protocol):
    """A benchmark in which different architectures can be the same network."""

    def representative(self, architecture: Architecture) -> Architecture:
        """Return the architecture that is trained in this one's place, with equal results."""


@runtime_checkable
class TestsTrainings(Protocol):
    """A benchmark that keeps no models, but can test a training: too dearly for a study to ask."""

    def test_training(self, query: Query) -> float:
        """Return the test result of the training that a query stands for."""
