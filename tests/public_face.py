"""Lists what is public, a line a promise. Run it to print the list.

python tests/public_face.py > tests/release/public_face.txt
"""

import dataclasses
import importlib
import inspect
import pkgutil
import re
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
    "naslib_core.optimizer:NEEDS",
    "naslib_core.report.drawing:draw_architecture",
    "naslib_core.report.drawing:drawing_size",
    "naslib_core.searching.trial:FinishedTrial",
    "naslib_core.store.cache:DataSource",
    "naslib_core.study.ablate:Ablation",
    "naslib_core.study.describe:Description",
    "naslib_core.study.tune:Tuning",
    "naslib_core.study.verify:Verification",
    "naslib_optimizers.weight_sharing:Draw",
    "naslib_spaces.nasbench201:official_order",
    "naslib_spaces.nasbench201:unique_string",
    "naslib_spaces.nasbench201:without_dead_branches",
    "naslib_torch.data.official:with_last_held_out",
)

# Of these classes, only the members that the docs and examples use are promised.
BASES = {
    "naslib_optimizers.weight_sharing:Discretization": "final provisional reserve sampler "
    "needs_logits",
    "naslib_optimizers.weight_sharing:Regularizer": "gradient sampler needs_logits",
    "naslib_optimizers.weight_sharing:Sampler": "candidate learn subnet weights setup config space "
    "rng relaxation search supernet",
    "naslib_optimizers.weight_sharing:Settings": "parts sampler regularizer regularization "
    "discretization selection",
    "naslib_optimizers.weight_sharing:Softmax": "candidate draw expected logits mixture strongest",
    "naslib_optimizers.weight_sharing:WeightSharing": "train validate",
}
# The same for objects that the library hands out. Where their classes lie is not promised.
HANDED_OUT = {
    "naslib_core.analysis.properties:Difficulty": "test_regret",
    "naslib_core.analysis.properties:Distribution": "best",
    "naslib_core.analysis.properties:Landscape": "optima",
    "naslib_core.optimizer.function:FunctionOptimizer": "evaluate",
    "naslib_core.space.relaxation:Decision": "options span",
    "naslib_core.space.relaxation:Relaxation": "decisions",
    "naslib_core.testing:ConformanceError": "law example",
    "naslib_torch.data.splits:DataSet": "search task test",
    "naslib_torch.data.splits:Examples": "inputs targets",
    "naslib_torch.data.splits:SearchData": "task train",
    "naslib_torch.live:LiveBenchmark": "train_and_save",
    "naslib_torch.model:Model": "encode export predict task",
    "naslib_torch.modules.benchmark:ModuleBenchmark": "load_model",
    "naslib_torch.networks.layers:Style": "conv",
}
_AUTOML = "from_automl_naslib to_automl_naslib"
CONVERTERS = {
    "darts": f"pairs from_pairs parameters {_AUTOML}",
    "darts-rnn": "pairs from_pairs",
    "nas-hpo": "from_settings parameters",
    "nasbench-graph": "key from_key",
    "nasbench-macro": "parameters",
    "nasbench-nlp": "from_recipe to_recipe parameters",
    "nasbench101": "from_matrix to_matrix official_hash parameters",
    "nasbench1shot1-1": "to_nasbench101 from_nasbench101",
    "nasbench201": _AUTOML,
    "nats-size": "index parameters",
    "robustdarts-s1": f"pairs from_pairs parameters {_AUTOML}",
    "transnas-micro": f"parameters {_AUTOML}",
}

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


def _members(name, kind, members):
    own = (base for base in kind.__mro__ if base.__module__.startswith("naslib_"))
    source = "".join(map(inspect.getsource, own))
    for member in members.split():
        value = getattr(kind, member, None)
        if inspect.isfunction(value) or inspect.ismethod(value):
            yield from _call(f"{name}.{member}", value)
        elif value is not None or re.search(rf"self\.{member}\b|^    {member}: ", source, re.M):
            yield f"{name}.{member}"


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
    for reference, members in BASES.items():
        name = reference.replace(":", ".")
        lines += [name, *_members(name, pkgutil.resolve_name(reference), members)]
    for reference, members in HANDED_OUT.items():
        kind = pkgutil.resolve_name(reference)
        lines += _members(f"member {kind.__name__}", kind, members)
    for name, members in CONVERTERS.items():
        lines += _members(f"space {name}", type(nas.get_space(name)), members)
    for hook in ("naslib_register", "naslib_run_finished"):
        lines += _call(f"hook {hook}", getattr(Hooks, hook))
    lines += [f"study file {key}" for key in StudyFile.model_fields]
    lines += [f"study file methods.{f.alias or key}" for key, f in MethodEntry.model_fields.items()]
    return sorted(set(lines))


if __name__ == "__main__":
    print("\n".join(public_face()))
