"""Random streams that leave the caller's generators as they were."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import numpy as np
import torch

from naslib_torch.devices import CPU, repeatable


@contextlib.contextmanager
def seeded(*key: int, device: torch.device = CPU) -> Iterator[None]:
    """Run the block on the stream that the key names.

    Torch's layers draw from its default generators and take no other, so those are seeded here
    and put back afterwards.
    """
    seed = int(np.random.SeedSequence([len(key), *key]).generate_state(1)[0])
    if device.type == "cpu":
        before = torch.default_generator.get_state()
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            torch.default_generator.set_state(before)
    else:
        every = range(torch.get_device_module(device).device_count())
        with torch.random.fork_rng(devices=every, device_type=device.type), repeatable(device):
            torch.manual_seed(seed)
            yield
