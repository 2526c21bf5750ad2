"""Three models in plain PyTorch, which know nothing of the library, with small spaces and data."""

import functools

import torch
from torch import nn

import naslib_core as nas
import naslib_torch as nt


class Residual(nn.Module):
    def __init__(self, inputs, width, kernel, stride):
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, width, kernel, stride, kernel // 2, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.shortcut = nn.Identity()
        if stride != 1 or inputs != width:
            projection = nn.Conv2d(inputs, width, 1, stride, bias=False)
            self.shortcut = nn.Sequential(projection, nn.BatchNorm2d(width))

    def forward(self, x):
        out = torch.relu(self.bn1(self.conv1(x)))
        return torch.relu(self.bn2(self.conv2(out)) + self.shortcut(x))


def resnet(config, classes=10):
    width = config["width1"]
    layers = [nn.Conv2d(1, width, 3, 2, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU()]
    for stage in (1, 2):
        for block in range(config[f"depth{stage}"]):
            stride = 2 if stage == 2 and block == 0 else 1
            layers.append(Residual(width, config[f"width{stage}"], config["kernel"], stride))
            width = config[f"width{stage}"]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, classes))


class Transformer(nn.Module):
    def __init__(self, config, words, length):
        super().__init__()
        width = config["width"]
        self.tokens = nn.Embedding(words, width)
        self.positions = nn.Parameter(torch.zeros(1, length, width))
        layer = nn.TransformerEncoderLayer(
            width, config["heads"], config["hidden"], 0.0, batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(layer, config["depth"], enable_nested_tensor=False)
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, words)
        self.mask = nn.Transformer.generate_square_subsequent_mask(length)

    def forward(self, tokens):
        x = self.tokens(tokens) + self.positions
        return self.head(self.norm(self.encoder(x, self.mask.to(x.device), is_causal=True)))


class Lstm(nn.Module):
    def __init__(self, config, words):
        super().__init__()
        self.embedding = nn.Embedding(words, config["embedding"])
        self.lstm = nn.LSTM(config["embedding"], config["width"], config["depth"], batch_first=True)
        self.head = nn.Linear(config["width"], words)

    def forward(self, tokens):
        return self.head(self.lstm(self.embedding(tokens))[0])


WORDS, LENGTH = 5, 6


def pictures(count, seed):
    x = torch.randn(count, 1, 8, 8, generator=torch.Generator().manual_seed(seed))
    return x, (x.mean(dim=(1, 2, 3)) > 0).long()


def counting(count, seed):
    first = torch.randint(WORDS, (count, 1), generator=torch.Generator().manual_seed(seed))
    tokens = (first + torch.arange(LENGTH + 1)) % WORDS
    return tokens[:, :-1], tokens[:, 1:]


MODELS = {
    "cnn": (
        functools.partial(resnet, classes=2),
        {"width1": [2, 4], "width2": [4, 6], "depth1": [1, 2], "depth2": [1, 2], "kernel": [3, 5]},
        pictures,
    ),
    "transformer": (
        functools.partial(Transformer, words=WORDS, length=LENGTH),
        {"width": [4, 8], "heads": [1, 2], "hidden": [4, 12], "depth": [1, 2]},
        counting,
    ),
    "lstm": (
        functools.partial(Lstm, words=WORDS),
        {"embedding": [2, 4], "width": nas.Int(4, 8, step=2), "depth": [1, 2]},
        counting,
    ),
}


def splits(draw, count=32):
    return tuple(draw(count, seed) for seed in range(3))


@functools.cache
def benchmark(model, **settings):
    build, space, draw = MODELS[model]
    settings = {"epochs": 3, "batch_size": 16, "learning_rate": 0.02, **settings}
    return nt.from_module(build, space, splits(draw), name=model, **settings)
