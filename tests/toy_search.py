"""A space and a training that takes no time, for the tests of searches."""

import math

import naslib_core as nas

SPACE = {
    "lr": nas.Float(1e-4, 1.0, log=True),
    "width": nas.Int(8, 128, step=8),
    "optimizer": ["sgd", "adam"],
    "momentum": nas.When({"optimizer": "sgd"}, nas.Float(0.0, 0.99)),
}
START = {"lr": 0.01, "width": 64, "optimizer": "adam"}


def accuracy(config, epochs=1):
    return 1 - abs(math.log10(config["lr"]) + 2) / 10 - 1 / config["width"] - 0.1 / epochs


def train(trial):
    """Keep the epochs that were trained as the model, so that a wrong resumption shows."""
    done = (trial.previous / "model").read_text() if trial.previous else ""
    assert list(trial.folder.iterdir()) == []
    done += "".join(f"{epoch} " for epoch in range(trial.start, trial.stop))
    assert done.split() == [str(epoch) for epoch in range(trial.stop)]
    (trial.folder / "model").write_text(done)
    return accuracy(trial.config, trial.stop)


def search(out, evaluations=10, function=train, space=SPACE, **options):
    options = {"maximize": True, "method": "regularized-evolution:population=4"} | options
    options.setdefault("budget", nas.Budget(evaluations=evaluations))
    return nas.search(function, space, out=out, **{"progress": False} | options)


def opened(out, evaluations=10, space=SPACE, **options):
    options = {"maximize": True, "method": "regularized-evolution:population=4"} | options
    options.setdefault("budget", nas.Budget(evaluations=evaluations))
    return nas.Search(out, space, **options)


def course(found):
    """Return the trials without what differs from one run to the next."""
    return found.trials().drop(columns=["seconds", "folder"]).to_csv()
