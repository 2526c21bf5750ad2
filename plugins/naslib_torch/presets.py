"""The networks and pipelines that each built-in space was published with."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_torch.choices import ELSEWHERE
from naslib_torch.growing.family import GrownChain
from naslib_torch.networks.chains import MobileChain, SizedChain
from naslib_torch.networks.darts import DartsCells
from naslib_torch.networks.darts_rnn import DartsRecurrent
from naslib_torch.networks.dense import TunedLayers
from naslib_torch.networks.family import Family
from naslib_torch.networks.nasbench101 import WiredCells
from naslib_torch.networks.nasbench_nlp import RecurrentLayers
from naslib_torch.networks.stacked import StackedCells
from naslib_torch.pipeline import LanguagePipeline, Pipeline

_PHASES = ("search_", "final_")


@dataclass(frozen=True)
class Preset:
    """A family of networks, the pipelines that a search may use, and the one that judges it."""

    family: Family
    search: tuple[Pipeline, ...]
    final: Pipeline

    def replace(self, settings: Mapping[str, Any]) -> Preset:
        """Change settings in every pipeline. ``search_`` or ``final_`` in front narrows one."""
        names = [name for name in type(self.final).model_fields if name != "name"]
        known = [f"{phase}{name}" for phase in ("", *_PHASES) for name in names]
        for key in settings:
            if key not in known:
                hint = did_you_mean(ELSEWHERE.get(key, key), [*known, "device"])
                raise InputError(
                    f"unknown setting {quoted(key)}{hint} Known: device, {', '.join(names)}"
                )

        def changed(pipeline: Pipeline, phase: str) -> Pipeline:
            own = {name: settings[phase + name] for name in names if phase + name in settings}
            return pipeline.replace(**{k: v for k, v in settings.items() if k in names} | own)

        search = tuple(changed(pipeline, "search_") for pipeline in self.search)
        return Preset(self.family, search, changed(self.final, "final_"))


def _schedules(family: Family, pipeline: Pipeline, *shorter: int) -> Preset:
    search = (*(pipeline.replace(epochs=epochs) for epochs in shorter), pipeline)
    return Preset(family, search, pipeline)


MINIBENCH = Pipeline(
    name="minibench",
    depth=1,
    width=16,
    epochs=9,
    batch_size=64,
    optimizer="adam",
    learning_rate=0.03,
)

NASBENCH201 = Pipeline(
    name="nasbench201",
    depth=5,
    width=16,
    epochs=200,
    batch_size=256,
    learning_rate=0.1,
    nesterov=True,
    l2=5e-4,
    crop=4,
    flip=True,
)

NASBENCH101 = Pipeline(
    name="nasbench101",
    depth=3,
    width=128,
    norm_momentum=0.003,
    epochs=108,
    batch_size=256,
    optimizer="rmsprop",
    learning_rate=0.2,
    epsilon=1.0,
    l2=1e-4,
    crop=4,
    flip=True,
)

NASBENCH_MACRO = Pipeline(
    name="nasbench-macro",
    width=32,
    epochs=50,
    batch_size=256,
    learning_rate=0.1,
    annealing="cosine-by-epoch",
    l2=5e-4,
    crop=4,
    flip=True,
)

DARTS_SEARCH = Pipeline(
    name="darts-search",
    depth=8,
    width=16,
    epochs=50,
    batch_size=64,
    learning_rate=0.025,
    min_learning_rate=0.001,
    annealing="cosine-by-epoch",
    clip=5,
    l2=3e-4,
    crop=4,
    flip=True,
)

DARTS_FINAL = DARTS_SEARCH.replace(
    name="darts-final",
    depth=20,
    width=36,
    epochs=600,
    batch_size=96,
    trains_on_validation=True,
    min_learning_rate=0,
    cutout=16,
    auxiliary=0.4,
    drop_path=0.2,
)

DARTS_RNN_SEARCH = LanguagePipeline(
    name="darts-rnn-search",
    width=300,
    epochs=50,
    batch_size=256,
    learning_rate=20,
    annealing="constant",
    momentum=0,
    clip=0.25,
    l2=5e-7,
    dropout=0.75,
    input_dropout=0.75,
    hidden_dropout=0.25,
    embedding_dropout=0.2,
    slowness_penalty=1e-3,
)

DARTS_RNN_FINAL = DARTS_RNN_SEARCH.replace(
    name="darts-rnn-final",
    width=850,
    epochs=8_000,
    batch_size=64,
    l2=8e-7,
    word_dropout=0.1,
    averaging_patience=5,
)

NASBENCH_NLP = LanguagePipeline(
    name="nasbench-nlp",
    depth=3,
    width=600,
    embedding=400,
    epochs=50,
    batch_size=20,
    sequence_length=70,
    optimizer="adam",
    learning_rate=1e-3,
    annealing="constant",
    clip=0.25,
    l2=1.2e-6,
    dropout=0.1,
    layer_dropout=0.25,
    embedding_dropout=0.4,
    weight_dropout=0.1,
    activation_penalty=2,
    slowness_penalty=1,
)

_ROBUST_FINAL = DARTS_FINAL.replace(name="robustdarts-final", depth=8, width=16)
_NATS_SIZE = NASBENCH201.replace(name="nats-size", depth=1, epochs=90)
_GROWING = Pipeline(name="growing", epochs=3, optimizer="adam", learning_rate=0.02)

PRESETS: Mapping[str, Preset] = {
    "minibench": _schedules(StackedCells(stages=1, stem_stride=2), MINIBENCH),
    "nasbench201": _schedules(StackedCells(), NASBENCH201, 12),
    "nats-size": _schedules(SizedChain(), _NATS_SIZE, 1, 12),
    **dict.fromkeys(
        ("nasbench101", "nasbench1shot1-1", "nasbench1shot1-2", "nasbench1shot1-3"),
        _schedules(WiredCells(), NASBENCH101, 4, 12, 36),
    ),
    "nasbench-macro": _schedules(MobileChain(), NASBENCH_MACRO),
    "nasbench-nlp": _schedules(RecurrentLayers(), NASBENCH_NLP),
    "nas-hpo": _schedules(TunedLayers(), Pipeline(name="nas-hpo", epochs=100, optimizer="adam")),
    "growing": Preset(GrownChain(), (_GROWING,), _GROWING.replace(epochs=12)),
    "darts": Preset(DartsCells(), (DARTS_SEARCH,), DARTS_FINAL),
    "darts-rnn": Preset(DartsRecurrent(), (DARTS_RNN_SEARCH,), DARTS_RNN_FINAL),
    **{
        f"robustdarts-s{number}": Preset(DartsCells(), (DARTS_SEARCH,), _ROBUST_FINAL)
        for number in range(1, 5)
    },
}
"""By the name of the space."""
