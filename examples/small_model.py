"""Find the best Fashion-MNIST model under 30,000 parameters, with a plain module and loop.

Needs torch, and the data in DATA (on Debian: apt install dataset-fashion-mnist).
Usage: python examples/small_model.py [FOLDER [EVALUATIONS [IMAGES]]]
"""

import gzip
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

import naslib_core as nas

DATA = Path("/usr/share/datasets/fashion-mnist")
OUT, EVALUATIONS, IMAGES = [*sys.argv[1:], *["runs/small-model", 12, 12_000][len(sys.argv) - 1 :]]

# Your own data, module and loop.


def read(split):
    images, labels = (
        np.frombuffer(gzip.decompress((DATA / f"{split}-{part}-ubyte.gz").read_bytes()), np.uint8)
        for part in ("images-idx3", "labels-idx1")
    )
    return torch.tensor(images[16:]).view(-1, 1, 28, 28), torch.tensor(labels[8:]).long()


def build(config):
    layers, channels, side = [], 1, 28
    for block in config["blocks"]:
        layers += [nn.Conv2d(channels, block["width"], block["kernel"], padding="same", bias=False)]
        channels, side = block["width"], side // 2
        layers += [nn.MaxPool2d(2), nn.BatchNorm2d(channels), nn.ReLU()]
    head = [nn.Flatten(), nn.Dropout(config["dropout"]), nn.Linear(channels * side**2, 10)]
    return nn.Sequential(*layers, *head)


def fit(model, optimizer, images, labels, learning_rate):
    optimizer.param_groups[0]["lr"] = learning_rate
    model.train()
    for rows in torch.randperm(len(labels)).split(64):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images[rows] / 255), labels[rows]).backward()
        optimizer.step()


@torch.no_grad()
def accuracy(model, images, labels):
    model.eval()
    guesses = torch.cat([model(batch / 255).argmax(1) for batch in images.split(250)])
    return (guesses == labels).float().mean().item()


images, labels = read("train")
training = images[: int(IMAGES)].clone(), labels[: int(IMAGES)].clone()
validation = images[-int(IMAGES) // 4 :].clone(), labels[-int(IMAGES) // 4 :].clone()

# The search.


def train(trial):
    torch.manual_seed(trial.seed + trial.start)
    model = build(trial.config)
    optimizer = torch.optim.AdamW(model.parameters())
    if trial.previous:
        model.load_state_dict(torch.load(trial.previous / "model.pt"))
        optimizer.load_state_dict(torch.load(trial.previous / "optimizer.pt"))
    for epoch in range(trial.start, trial.stop):
        fit(model, optimizer, *training, trial.config["lr"] * (1 - epoch / trial.epochs))
    torch.save(model.state_dict(), trial.folder / "model.pt")
    torch.save(optimizer.state_dict(), trial.folder / "optimizer.pt")
    return accuracy(model, *validation)


space = {
    "blocks": nas.Repeat({"width": nas.Int(8, 48, step=4), "kernel": [3, 5]}, 2, 3),
    "dropout": nas.Float(0.0, 0.5),
    "lr": nas.Float(3e-4, 3e-2, log=True),
}
measures = {"parameters": lambda config: sum(p.numel() for p in build(config).parameters())}
options = {"measures": measures, "limits": {"parameters": 30_000}, "epochs": 4, "keep": "best"}
budget = nas.Budget(evaluations=int(EVALUATIONS))
search = nas.search(train, space, maximize=True, budget=budget, out=OUT, **options)

winner = build(search.best.config)
winner.load_state_dict(torch.load(search.best.folder / "model.pt"))
print(search, f"test accuracy {accuracy(winner, *read('t10k')):.2%}", search.report(), sep="\n")
