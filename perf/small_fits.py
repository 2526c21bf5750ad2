"""Six real tuning problems with ranges and conditions, on scikit-learn's bundled data sets.

Splits and initial weights are fixed, so a configuration always has the same validation loss. A fit
takes some hundredths of a second. No method is tuned on these.
"""

import functools
import math
import warnings

import numpy as np
import torch
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import naslib_core as nas
from naslib_core import Float, Int, Repeat, When
from naslib_core.space import as_space


@functools.cache
def split(name, train, valid, scaler="standard"):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    first, second = order[:train], order[train : train + valid]
    if scaler != "none":
        kind = StandardScaler if scaler == "standard" else MinMaxScaler
        x = kind().fit(x[first]).transform(x)
    if name == "diabetes":
        y = (y - y[first].mean()) / y[first].std()
    return x[first], y[first], x[second], y[second]


SVM = {
    "scaler": ["standard", "minmax"],
    "C": Float(1e-3, 1e3, log=True),
    "kernel": ["rbf", "poly", "sigmoid"],
    "gamma": Float(1e-5, 10, log=True),
    "degree": When({"kernel": "poly"}, Int(2, 5)),
    "coef0": When({"kernel": ["poly", "sigmoid"]}, Float(-1, 1)),
}


def svm(scaler, **settings):
    x, y, held_x, held_y = split("digits", 200, 600, scaler)
    return 1 - SVC(max_iter=2000, **settings).fit(x, y).score(held_x, held_y)


BOOSTING = {
    "learning_rate": Float(1e-2, 1, log=True),
    "n_estimators": Int(3, 40, log=True),
    "max_depth": Int(1, 6),
    "min_samples_leaf": Int(1, 60, log=True),
    "max_features": Float(0.1, 1),
    "bagged": [False, True],
    "subsample": When({"bagged": True}, Float(0.2, 0.95)),
}


def boosting(bagged, **settings):
    x, y, held_x, held_y = split("diabetes", 250, 192)
    model = GradientBoostingRegressor(random_state=0, **settings).fit(x, y)
    return np.mean((model.predict(held_x) - held_y) ** 2)


LINEAR = {
    "loss": ["hinge", "log_loss", "modified_huber"],
    "alpha": Float(1e-7, 1, log=True),
    "penalty": ["l2", "l1", "elasticnet"],
    "l1_ratio": When({"penalty": "elasticnet"}, Float(0, 1)),
    "learning_rate": ["optimal", "constant", "invscaling"],
    "eta0": When({"learning_rate": ["constant", "invscaling"]}, Float(1e-5, 10, log=True)),
    "power_t": When({"learning_rate": "invscaling"}, Float(0.05, 0.95)),
}


def linear(**settings):
    x, y, held_x, held_y = split("digits", 300, 1400, "minmax")
    model = SGDClassifier(max_iter=5, tol=None, random_state=0, **settings)
    return 1 - model.fit(x, y).score(held_x, held_y)


SELECTION = {
    "scaler": ["none", "standard", "minmax"],
    "model": ["logistic", "neighbors", "tree"],
    "C": When({"model": "logistic"}, Float(1e-4, 1e4, log=True)),
    "n_neighbors": When({"model": "neighbors"}, Int(1, 60, log=True)),
    "weights": When({"model": "neighbors"}, ["uniform", "distance"]),
    "max_depth": When({"model": "tree"}, Int(1, 10)),
    "min_samples_leaf": When({"model": "tree"}, Int(1, 40, log=True)),
    "reduced": [False, True],
    "components": When({"reduced": True}, Int(1, 30, log=True)),
}


def selection(scaler, model, reduced, components=None, **settings):
    x, y, held_x, held_y = split("breast_cancer", 200, 369, scaler)
    if reduced:
        projection = PCA(components, svd_solver="full").fit(x)
        x, held_x = projection.transform(x), projection.transform(held_x)
    kinds = {
        "logistic": functools.partial(LogisticRegression, solver="liblinear", random_state=0),
        "neighbors": KNeighborsClassifier,
        "tree": functools.partial(DecisionTreeClassifier, random_state=0),
    }
    chances = kinds[model](**settings).fit(x, y).predict_proba(held_x)[:, 1]
    return np.mean((chances - held_y) ** 2)


RIDGE = {
    "alpha": Float(1e-6, 1e3, log=True),
    "kernel": ["rbf", "laplacian", "poly"],
    "gamma": Float(1e-5, 10, log=True),
    "degree": When({"kernel": "poly"}, Int(2, 4)),
    "coef0": When({"kernel": "poly"}, Float(0.01, 10, log=True)),
}


def ridge(**settings):
    x, y, held_x, held_y = split("wine", 60, 118)
    model = KernelRidge(**settings).fit(x, np.eye(3)[y])
    return np.mean((model.predict(held_x) - np.eye(3)[held_y]) ** 2)


PERCEPTRON = {
    "lr": Float(1e-4, 1, log=True),
    "optimizer": ["sgd", "adam"],
    "momentum": When({"optimizer": "sgd"}, Float(0, 0.99)),
    "decay": Float(1e-6, 1e-1, log=True),
    "activation": ["ReLU", "Tanh"],
    "widths": Repeat(Int(8, 128, log=True), 1, 3),
}


def perceptron(lr, optimizer, decay, activation, widths, **momentum):
    x, y, held_x, held_y = map(torch.tensor, split("digits", 512, 800, "minmax"))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        layers = []
        for entering, leaving in zip([64, *widths], [*widths, 10], strict=True):
            layers += [torch.nn.Linear(entering, leaving), getattr(torch.nn, activation)()]
    model, loss = torch.nn.Sequential(*layers[:-1]), torch.nn.functional.cross_entropy
    kind = torch.optim.SGD if optimizer == "sgd" else torch.optim.Adam
    weight_optimizer = kind(model.parameters(), lr=lr, weight_decay=decay, **momentum)
    for rows, labels in list(zip(x.float().split(64), y.split(64), strict=True)) * 3:
        weight_optimizer.zero_grad()
        loss(model(rows), labels).backward()
        weight_optimizer.step()
    with torch.no_grad():
        return loss(model(held_x.float()), held_y).item()


PROBLEMS = {
    "svm-digits": (SVM, svm),
    "boosting-diabetes": (BOOSTING, boosting),
    "sgd-digits": (LINEAR, linear),
    "selection-cancer": (SELECTION, selection),
    "kernel-ridge-wine": (RIDGE, ridge),
    "torch-mlp-digits": (PERCEPTRON, perceptron),
}


def benchmark(name):
    settings, fit = PROBLEMS[name]
    space = as_space(settings)

    def train(architecture, fidelity, seed):
        try:
            with warnings.catch_warnings(action="ignore"):
                return float(fit(**space.values(architecture)))
        except ValueError:  # scikit-learn's answer to weights that have overflowed
            return math.nan

    return nas.from_function(space, train, maximize=False, name=name)
