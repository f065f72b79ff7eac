"""Small data sets, reference cases, and equations written out plainly."""

import json

import numpy as np
import pytest
from real_layers import SHARED
from scipy import sparse

import geodemo_cluster
from geodemo_cluster.compute.libraries import installed
from geodemo_cluster.engine.estimator import Estimator

ESTIMATORS = [
    value
    for value in vars(geodemo_cluster).values()
    if isinstance(value, type) and issubclass(value, Estimator)
]
CPU_BACKENDS = [
    "numpy",
    pytest.param("numba", marks=pytest.mark.skipif(not installed("numba"), reason="no numba")),
]


def quadrants(side=16, seed=0, strength=2.5):
    """Attributes, coordinates and true labels of a grid with four planted regions."""
    rng = np.random.default_rng(seed)
    xy = np.mgrid[:side, :side].reshape(2, -1).T.astype(float)
    truth = (xy[:, 0] >= side / 2) * 2 + (xy[:, 1] >= side / 2)
    return strength * np.eye(6)[truth] + rng.normal(size=(side * side, 6)), xy, truth


def agreement(a, b):
    """The adjusted Rand index."""
    table = np.zeros((a.max() + 1, b.max() + 1))
    np.add.at(table, (a, b), 1)
    both, rows, columns, every = (
        (x * (x - 1) / 2).sum() for x in (table, table.sum(1), table.sum(0), table.sum())
    )
    chance = rows * columns / every
    return (both - chance) / ((rows + columns) / 2 - chance)


def plain_distances(X, V):
    return ((X[:, None] - V) ** 2).sum(axis=2)


def plain_fuzzy(D, m):
    U = np.maximum(D, 1e-20) ** (-1 / (m - 1))
    return U / U.sum(axis=1, keepdims=True)


def plain_mean(Q, X):
    return Q.T @ X / Q.sum(axis=0)[:, None]


def codes(model):
    return [note.code for note in model.notes_]


class Case:
    """A folder of ../shared/reference."""

    def __init__(self, name):
        self.folder = SHARED / "reference" / name
        self.info = json.loads((self.folder / "case.json").read_text("utf-8"))
        self.parameters = self.info["parameters"]

    def has(self, table):
        return (self.folder / f"{table}.csv").exists()

    def __getitem__(self, table):
        return np.loadtxt(self.folder / f"{table}.csv", delimiter=",", skiprows=1)

    def neighbours(self):
        i, j = self["neighbours"].astype(int).T
        return geodemo_cluster.weights.from_sparse(sparse.csr_matrix((np.ones(len(i)), (i, j))))

    def exact(self, start="start_centres"):
        init = self[start]
        return {
            "n_clusters": len(init),
            "fuzzifier": self.parameters["m"],
            "scaling": None,
            "init": init,
            "tol": 1e-12,
            "max_iter": 5000,
        }

    def check(self, model, prefix=""):
        np.testing.assert_allclose(model.centers_, self[f"{prefix}centres"], atol=1e-6, rtol=0)
        if self.has("memberships"):
            expected = self[f"{prefix}memberships"][:, : model.n_clusters]
            np.testing.assert_allclose(model.memberships_, expected, atol=1e-6, rtol=0)
