"""Writing a module in the forms that need no code of the user's: ONNX, and torch's own."""

from __future__ import annotations

import contextlib
import copy
import logging
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from naslib_core.data import replacing
from naslib_core.errors import InputError, import_extra, quoted
from naslib_torch.calling import arguments, as_tensors, called, tensors
from naslib_torch.devices import CPU, sent
from naslib_torch.seeding import seeded

_MOST_BATCH = 2**16 - 1
_TOLERANCE = 1e-3
"""By what share of the largest output onnxruntime may differ from torch."""


def to_onnx(
    module: nn.Module,
    example: Any,
    path: str | os.PathLike[str],
    *,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Write a module as an ONNX model that takes batches of any size.

    Nothing is written unless onnxruntime and torch agree on its outputs, at two batch sizes.

    Args:
        module: Any module, which is exported in evaluation mode and left as it was.
        example: A batch with the examples along the first axis: a tensor or an array, a tuple of
            arguments, or a dict of them by name. It fixes the types and the other axes.
        path: The file.
        metadata: Texts by name, to store in the model.

    Examples:
        >>> _ = nt.to_onnx(torch.nn.Linear(8, 2), torch.randn(1, 8), "model.onnx")
    """
    require_module(module)
    example = sent(as_tensors(example), CPU)
    content = onnx_of(module, _resized(example, 2), any_batch=True, metadata=metadata)
    run, twin = runner(content, 1), _on_cpu(module)
    for batch in (_resized(example, 1), _resized(example, 5)):
        with seeded(0), torch.no_grad():
            expected = tensors(called(twin, batch))
        try:
            found = run(batch)()
        except Exception as error:  # onnxruntime's errors share no class
            raise _unexportable(f"it fails at another batch size: {error}") from error
        for theirs, ours in zip(found, (x.double().numpy() for x in expected), strict=True):
            allowed = _TOLERANCE * np.abs(ours[np.isfinite(ours)]).max(initial=1e-3)
            if theirs.shape != ours.shape or not np.allclose(theirs, ours, 0, allowed, True):
                raise _unexportable("onnxruntime's outputs differ from torch's")
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def require_module(module: object) -> None:
    """Refuse anything but a module."""
    if not isinstance(module, nn.Module):
        raise InputError(f"{quoted(module, 60)} is not an nn.Module; build one first")


def require_onnx() -> None:
    """Refuse to go on without the libraries that export and check."""
    for name in ("onnxruntime", "onnxscript"):
        import_extra(name, "onnx")


def _unexportable(reason: object) -> InputError:
    return InputError(f"the module cannot be exported to ONNX, since {str(reason)[:600]}")


def _on_cpu(module: nn.Module) -> nn.Module:
    return copy.deepcopy(module).cpu().eval()


def _resized(example: Any, count: int) -> Any:
    def rows(batch: Tensor) -> Tensor:
        return batch[torch.arange(count) % len(batch)] if batch.dim() else batch

    return tree_map_only(Tensor, rows, example)


def _any_batch(example: Any, size: Any) -> Any:
    shapes = torch.export.ShapesCollection()
    for batch in tensors(example):
        if batch.dim():
            shapes[batch] = {0: size}
    return shapes


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """The exporter warns of its own internals, and of operators that the module does not use."""
    log = logging.getLogger("torch.onnx")
    with warnings.catch_warnings(action="ignore"), contextlib.ExitStack() as undo:
        undo.callback(log.setLevel, log.level)
        log.setLevel(logging.ERROR)
        yield


def onnx_of(
    module: nn.Module, example: Any, *, any_batch: bool, metadata: Mapping[str, str] | None = None
) -> bytes:
    """Return a module as the bytes of an ONNX file, unchecked."""
    require_onnx()
    twin, example = _on_cpu(module), sent(example, CPU)
    placed, named = arguments(example)
    shapes = _any_batch(example, torch.export.Dim.DYNAMIC).dynamic_shapes(twin, placed, named)
    try:
        with _silenced(), seeded(0):
            program = torch.onnx.export(
                twin,
                placed,
                kwargs=named,
                dynamic_shapes=shapes if any_batch else None,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise _unexportable(f"torch's exporter fails: {error.__cause__ or error}") from error
    assert program is not None
    program.model.metadata_props.update(metadata or {})
    return bytes(program.model_proto.SerializeToString())


def runner(content: bytes, threads: int) -> Callable[[Any], Callable[[], Any]]:
    """Open an ONNX model. The result takes a batch, and returns the call that runs it."""
    runtime = import_extra("onnxruntime", "onnx")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    try:
        session = runtime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise _unexportable(f"onnxruntime cannot load it: {error}") from error
    names = [given.name for given in session.get_inputs()]

    def bound(batch: Any) -> Callable[[], Any]:
        if isinstance(batch, Mapping) and set(names) <= set(batch):
            batch = [batch[name] for name in names]
        arrays = (tensor.numpy(force=True) for tensor in tensors(batch))
        return partial(session.run, None, dict(zip(names, arrays, strict=True)))

    return bound


def to_program(module: nn.Module, example: Any, sink: IO[bytes], files: dict[str, str]) -> None:
    """Write a module for ``torch.export.load``, with further files."""
    shapes = _any_batch(example, torch.export.Dim("batch", max=_MOST_BATCH))
    program = torch.export.export(_on_cpu(module), *arguments(example), dynamic_shapes=shapes)
    # Each conversion is recorded with the example's device, and with a check of it and of the type.
    for node in list(program.graph.nodes):
        if str(node.target).startswith("aten._assert_tensor_metadata"):
            program.graph.erase_node(node)
        elif str(node.target) == "aten.to.dtype_layout":
            node.update_kwarg("device", None)
    program.graph_module.recompile()
    torch.export.save(program, sink, extra_files=files)
