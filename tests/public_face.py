"""Lists what is public, a line a promise. Run it to print the list.

python tests/public_face.py > tests/release/public_face.txt
"""

import dataclasses
import importlib
import inspect
from typing import Protocol

import typer.main

import naslib_core as nas
from naslib_core.cli.app import build
from naslib_core.registry import catalog
from naslib_core.registry.catalog import KINDS
from naslib_core.registry.discovery import DISTRIBUTION, Hooks
from naslib_core.study.method_entry import MethodEntry
from naslib_core.study.study_file import StudyFile

MODULES = (
    "naslib_core",
    "naslib_core.benchmark.trainer",
    "naslib_core.data",
    "naslib_core.errors",
    "naslib_core.testing",
    "naslib_core.typing",
    "naslib_core.space",
    "naslib_core.space.encodings",
    "naslib_benchmarks.surrogate",
    "naslib_torch",
)
FURTHER = (
    "naslib_core.report.drawing:draw_architecture",
    "naslib_core.report.drawing:drawing_size",
    "naslib_core.searching.trial:FinishedTrial",
    "naslib_core.store.cache:DataSource",
    "naslib_core.study.ablate:Ablation",
    "naslib_core.study.describe:Description",
    "naslib_core.study.tune:Tuning",
    "naslib_core.study.verify:Verification",
)

# Without an underscore, because other modules of the library use them, but not promised.
INTERNAL = {
    "Benchmark": "origin seconds_of trainer_factory inherits obstacle "
    "require_device side_tables absent_side_tables",
    "DartsCells": "cell_graph skeleton",
    "DenseCells": "ignores skeleton spatial op_settings plain_op",
    "GraphSpace": "clip not_an_architecture",
    "Meter": "evaluations seconds spent wall",
    "Method": "of inner revision kind",
    "OneHot": "MOST_VALUES",
    "PredictorSpec": "kind",
    "Recording": "arrays take read read_test noise typical_seconds",
    "StackedCells": "skeleton",
    "Surrogate": "arrays",
    "Task": "blank dims normalised require_spatial standardised in_own_unit squared_error "
    "byte_inputs columns layout standard_targets target_deviation target_mean",
    "Table": "open_pipeline read seconds_of trainer_factory training_on require_device",
}
MADE_BY_THE_LIBRARY = {
    *("Ablation", "Description", "Problem", "Registry", "Results", "Surrogate", "Tuning"),
    *("FinishedTrial", "PredictorResults", "Validation", "Verification"),
    *("Meter", "Range", "Source"),
}


def _call(name, function, internal=()):
    yield name
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name not in ("self", "cls", *internal) and not parameter.name.startswith("_"):
            place = position if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else "keyword"
            default = parameter.default
            plain = isinstance(default, str | int | float | tuple | None)
            shown = "" if default is parameter.empty else f" = {default!r}" if plain else " = ..."
            yield f"{name}({place}: {parameter.name}{shown})"


def _thing(name, thing):
    if inspect.isfunction(thing):
        yield from _call(name, thing)
    elif not isinstance(thing, type) or issubclass(thing, BaseException):
        yield name
    else:
        internal = INTERNAL.get(thing.__name__, "").split()
        built = thing.__name__ not in MADE_BY_THE_LIBRARY and Protocol not in thing.__bases__
        fields = internal if dataclasses.is_dataclass(thing) else ()
        yield from _call(name, thing, fields) if built else [name]
        members = {*vars(thing), *getattr(thing, "model_fields", ())}
        if thing in (nas.Results, nas.Optimizer, nas.Predictor):  # its base is not public by itself
            members |= {*vars(thing.__base__)}
        if dataclasses.is_dataclass(thing):
            members |= {field.name for field in dataclasses.fields(thing)}
        for member in members - {"model_config", *internal}:
            if not member.startswith("_"):
                value = getattr(thing, member, None)
                is_code = inspect.isfunction(value) or inspect.ismethod(value)
                yield from _call(f"{name}.{member}", value) if is_code else [f"{name}.{member}"]


def _command(name, command):
    yield name
    for parameter in command.params:
        yield from (f"{name} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))
    for child, below in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {child}", below)


def _registered():
    own = {plugin.owner for plugin in catalog().plugins if plugin.distribution == DISTRIBUTION}
    for entry in (entry for kind in KINDS for entry in catalog().entries(kind)):
        if entry.owner in own:
            yield f"{entry.kind} {entry.name}"
            if kind := {"method": nas.Method, "predictor": nas.PredictorSpec}.get(entry.kind):
                settings = kind(entry.name).config.model_dump().keys()
                yield from (f"{entry.kind} {entry.name}:{setting}" for setting in settings)


def _frames():
    budget, options = nas.Budget(evaluations=3), {"objectives": ["parameters"], "progress": False}
    tables = ["nasbench-graph/proteins", "minibench/mnist1d"]
    results = nas.compare([], tables, seeds=2, budget=budget, **options)
    for frame in (
        *("final", "trials", "incumbents", "weights", "front", "hypervolume", "summary"),
        *("comparisons", "ranks", "costs", "curves", "speedups", "checklist"),
    ):
        yield from (f"column {frame}.{column}" for column in getattr(results, frame)().columns)
    found = nas.compare_predictors("forest", tables, sizes=4, seeds=1, test_size=4, progress=False)
    for frame in ("scores", "summary", "comparisons", "ranks"):
        yield from (f"column predictors.{frame}.{column}" for column in getattr(found, frame)())


def public_face():
    lines = [*_command("naslib", typer.main.get_command(build())), *_registered(), *_frames()]
    for name in MODULES:
        module = importlib.import_module(name)
        for n in module.__all__:
            listed = module is not nas and n in nas.__all__  # its members stand there
            lines += [f"{name}.{n}"] if listed else _thing(f"{name}.{n}", getattr(module, n))
    for module, _, name in (reference.partition(":") for reference in FURTHER):
        lines += _thing(f"{module}.{name}", getattr(importlib.import_module(module), name))
    for hook in ("naslib_register", "naslib_run_finished"):
        lines += _call(f"hook {hook}", getattr(Hooks, hook))
    lines += [f"study file {key}" for key in StudyFile.model_fields]
    lines += [f"study file methods.{f.alias or key}" for key, f in MethodEntry.model_fields.items()]
    return sorted(set(lines))


if __name__ == "__main__":
    print("\n".join(public_face()))
