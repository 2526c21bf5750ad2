"""Real training: networks from graphs, pipelines, data sets and live benchmarks."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from naslib_torch.benchmarks import build_network, live_benchmark
    from naslib_torch.data.frames import from_frame
    from naslib_torch.data.own import from_tensors, from_text
    from naslib_torch.data.splits import Task
    from naslib_torch.exporting import to_onnx
    from naslib_torch.growing.benchmark import growing_benchmark
    from naslib_torch.modules.benchmark import from_module
    from naslib_torch.networks.counts import count_multiply_adds, count_parameters
    from naslib_torch.networks.darts import DartsCells
    from naslib_torch.networks.dense import DenseCells
    from naslib_torch.networks.ops import Site
    from naslib_torch.networks.stacked import StackedCells
    from naslib_torch.pipeline import LanguagePipeline, Pipeline
    from naslib_torch.saved import load_model
    from naslib_torch.timing import latency

# Each name is imported when first used: finding the plugin must not load torch.
_HOMES = {
    "DartsCells": "networks.darts",
    "DenseCells": "networks.dense",
    "LanguagePipeline": "pipeline",
    "Pipeline": "pipeline",
    "Site": "networks.ops",
    "StackedCells": "networks.stacked",
    "Task": "data.splits",
    "build_network": "benchmarks",
    "count_multiply_adds": "networks.counts",
    "count_parameters": "networks.counts",
    "from_frame": "data.frames",
    "from_module": "modules.benchmark",
    "from_tensors": "data.own",
    "from_text": "data.own",
    "growing_benchmark": "growing.benchmark",
    "latency": "timing",
    "to_onnx": "exporting",
    "live_benchmark": "benchmarks",
    "load_model": "saved",
}

__all__ = [
    "DartsCells",
    "DenseCells",
    "LanguagePipeline",
    "Pipeline",
    "Site",
    "StackedCells",
    "Task",
    "build_network",
    "count_multiply_adds",
    "count_parameters",
    "from_frame",
    "from_module",
    "from_tensors",
    "from_text",
    "growing_benchmark",
    "latency",
    "live_benchmark",
    "load_model",
    "to_onnx",
]

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from naslib_core.errors import import_extra

        import_extra("torch", "torch")
        return getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
