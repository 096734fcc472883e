import pytest

from tfal.tables.problem import Request, read_problem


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

    def problem(table, targets=("yield",), **options):
        return read_problem(Request(save(table) if isinstance(table, list) else table, targets, **options))

    return problem
