import numpy as np
import pandas as pd
import pytest
import scipy.special

from tfal import defaults
from tfal._internal import messages
from tfal._internal.files import bundled
from tfal.cli import main, screen
from tfal.cli.round import campaign_on, read_records
from tfal.models.inputs.encoding import Encoding
from tfal.tables.request import Request


@pytest.fixture
def rows():
    """A clean table as rows of text: 24 runs, of which the first 8 are measured."""
    solvents = ["water", "éthanol", "toluene"]
    body = [
        [
            f"{7 * i % 24:03}",
            f"{i * 37 % 24 * 55.5 - 40:.2f}",
            f"{0.125 + i * 5 % 24 / 8:.3f}",
            solvents[i % 3],
        ]
        + [f"{i * 11.25 - 3.5}" if i < 8 else ""]
        for i in range(24)
    ]
    return [["sample", "temperature", "conc", "solvent", "yield"], *body]


@pytest.fixture
def measured_rows(rows):
    """The same table with 14 results, which are enough to train on."""
    for i, row in enumerate(rows[1:15]):
        row[4] = f"{float(row[1]) / 20 + 9 * float(row[2]) + i % 3:.1f}"
    return rows


@pytest.fixture
def save(tmp_path):
    """Write rows as text, with no quoting beyond what the cells already have."""

    def write(rows, name="table.csv", separator=",", end="\n", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes("".join(separator.join(row) + end for row in rows).encode(encoding))
        return path

    return write


@pytest.fixture
def read(save):
    """The problem in a file, or in rows that are saved first."""

    def problem(table, targets=("yield",), candidates=None, **options):
        request = Request(targets, **options)
        with messages.command():
            records = read_records(save(table) if isinstance(table, list) else table, candidates, None, request)
            campaign = campaign_on(records, request)
            screen.say_transformations(campaign)
        return Understood(records, campaign.problem)

    return problem


class Understood:
    """The rows of the files in their order, as the model would get them."""

    def __init__(self, records, problem):
        self.problem, self.source = problem, records.source
        self.measured, self.pool, self.running = map(np.flatnonzero, (records.measured, records.pool, records.running))
        self.x = problem.encoding.apply(records.rows).astype(np.float32)
        self.results = records.rows[problem.goals.names].to_numpy()


class Committee:
    """Bootstrapped ridge fits on random features: a model that trains at once, for tests of the plumbing."""

    def __init__(self, task="regression", seed=0, *, classes=None):
        self.task, self.seed, self.classes = task, seed, classes

    def declare(self, columns):
        pass

    def adapt(self, x):
        self.encoding = Encoding.of(x)
        self.projection = np.random.default_rng(self.seed).normal(size=(len(self.encoding.groups), 20)) / 2

    def features(self, x):
        x = self.encoding.apply(x)
        return np.c_[np.ones(len(x)), x, np.sin(x @ self.projection)]

    def fit(self, x, y):
        order = np.lexsort(self.encoding.apply(x).T)  # As in the real models, the rows' order has no bearing.
        x, y = x.iloc[order], y[order]
        y = np.equal.outer(y, self.classes).astype(float) if self.classes else y
        self.mean, self.target_scale = y.mean(axis=0), y.std(axis=0)
        samples = np.random.default_rng(self.seed).integers(len(x), size=(100, len(x)))
        h = self.features(x)
        ridge = 0.1 * np.eye(h.shape[1])
        self.weights = [np.linalg.solve(h[s].T @ h[s] + ridge, h[s].T @ (y - self.mean)[s]) for s in samples]
        return self

    def draws(self, x, n_draws=100, *, seed=0):
        h = self.features(x)
        values = np.array([h @ w + self.mean for w in self.weights[:n_draws]])
        return scipy.special.softmax(5 * values, axis=2) if self.classes else values

    def predict(self, x, return_std=False):
        draws = self.draws(x)
        return (draws.mean(axis=0), draws.std(axis=0)) if return_std else draws.mean(axis=0)


@pytest.fixture
def quick_model(monkeypatch):
    monkeypatch.setattr(defaults, "model", Committee)


@pytest.fixture
def tfal(capsys):
    """Run a command in this process, check its exit status unless that is None, and return what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        found = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert status in (found, None), printed.err
        return printed

    return run


@pytest.fixture
def complete():
    return pd.read_csv(bundled("data") / "fullerenes_complete.csv")


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Write text or DataFrames under their keywords' names, with the last underscore as a full stop."""
    monkeypatch.chdir(tmp_path)

    def write(**contents):
        for name, content in contents.items():
            text = content if isinstance(content, str) else content.to_csv(index=False)
            (tmp_path / ".".join(name.rsplit("_", 1))).write_text(text, encoding="utf-8")

    return write
