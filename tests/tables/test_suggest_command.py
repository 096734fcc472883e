"""``tfal suggest`` from the command line to the files it writes."""

import errno
import gzip
import io
import os
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from tfal._internal.files import atomic, bundled
from tfal.tables import output

EXAMPLE = bundled("data") / "fullerenes.csv"
TARGET = ("--target", "mole_fraction")


def parsed(printed, **options):
    return pd.read_csv(io.StringIO(printed.out), **options)


def with_labels(table, count, path, targets=("mole_fraction",)):
    table = table.copy()
    table.loc[count:, list(targets)] = np.nan
    table.to_csv(path, index=False)
    return path


@pytest.mark.filterwarnings("ignore:distutils Version classes")  # TFP warns so as it is first imported.
def test_two_rounds_with_the_default_model(tfal, complete, tmp_path):
    before = EXAMPLE.read_bytes()
    printed = tfal("suggest", EXAMPLE, *TARGET, "-n", 8, "-o", tmp_path / "round1.csv")
    assert "not those with the highest target" in printed.err
    assert "constant baseline" in printed.err
    assert "Warning" not in printed.err
    assert EXAMPLE.read_bytes() == before
    first = pd.read_csv(tmp_path / "round1.csv")
    assert list(first) == ["rank", "row", "score", "predicted_mole_fraction", "std_mole_fraction", *complete]
    assert first["rank"].tolist() == list(range(1, 9))
    assert first["run"].tolist() == complete["run"][first["row"] - 2].tolist()
    assert first["mole_fraction"].isna().all()

    first["mole_fraction"] = complete["mole_fraction"][first["row"] - 2].to_numpy()
    first.to_csv(tmp_path / "round1.csv", index=False)
    options = ("--candidates", EXAMPLE, "--id", "run", "--predictions", tmp_path / "all.csv")
    printed = tfal("suggest", tmp_path / "round1.csv", *TARGET, *options)
    assert "28 rows measured, 218 to choose from" in printed.err
    assert not set(parsed(printed)["run"]) & set(first["run"])
    every = pd.read_csv(tmp_path / "all.csv")
    miss = (every["predicted_mole_fraction"] - complete["mole_fraction"]).abs()
    assert np.sqrt((miss**2).mean()) < 0.6 * complete["mole_fraction"].std()
    assert 0.7 < (miss <= 1.645 * every["std_mole_fraction"]).mean() < 1


def test_classes_with_the_default_model_when_one_has_a_single_label(tfal, complete, tmp_path):
    complete["grade"] = np.where(complete.pop("mole_fraction") > 0.85, "=good", "poor")
    complete.loc[0, "grade"] = "odd"
    path = with_labels(complete, 40, tmp_path / "t.csv", ["grade"])
    printed = tfal("suggest", path, "--target", "grade", "-n", 4, "--predictions", tmp_path / "all.csv")
    assert "'herding'" in printed.err
    assert parsed(printed)["row"].nunique() == 4
    every = pd.read_csv(tmp_path / "all.csv")
    assert (every["predicted_grade"] == complete["grade"].replace("=good", "'=good"))[40:].mean() > 0.7
    assert every["probability_grade"].between(1 / 3, 1).all()


def test_the_seed_decides_the_picks_and_the_dialect_does_not(tfal, quick_model, tmp_path):
    plain = tfal("suggest", EXAMPLE, *TARGET).out
    assert tfal("suggest", EXAMPLE, *TARGET).out == plain != tfal("suggest", EXAMPLE, *TARGET, "--seed", 1).out
    german = str.maketrans(",.", ";,")
    (tmp_path / "t.csv").write_text(EXAMPLE.read_text().translate(german), encoding="utf-16")
    assert tfal("suggest", tmp_path / "t.csv", *TARGET).out == plain.translate(german)


def test_several_targets_keep_their_own_units(tfal, quick_model, complete, tmp_path):
    complete["ppm"] = complete["mole_fraction"] * 1e6
    path = with_labels(complete, 30, tmp_path / "t.csv", ["mole_fraction", "ppm"])
    picks = parsed(tfal("suggest", path, *TARGET, "ppm"))
    for kind in ("predicted", "std"):
        np.testing.assert_allclose(picks[f"{kind}_ppm"], picks[f"{kind}_mole_fraction"] * 1e6, rtol=1e-4)


def test_a_constant_target_beside_another_is_refused(tfal, complete, tmp_path):
    path = with_labels(complete.assign(purity=1.5), 30, tmp_path / "t.csv", ["mole_fraction", "purity"])
    assert "'purity' is the same" in tfal("suggest", path, *TARGET, "purity", status=2).err


def test_a_misspelt_file_gets_the_nearest_name(tfal):
    printed = tfal("suggest", EXAMPLE.with_name("fulerenes.csv"), *TARGET, status=2)
    assert "nearest is 'fullerenes.csv'" in printed.err


def test_pure_noise_gets_a_warning_and_an_interval_that_holds_it(tfal, complete, tmp_path):
    complete["mole_fraction"] = np.random.default_rng(0).normal(50, 10, len(complete))
    printed = tfal("suggest", with_labels(complete, 50, tmp_path / "t.csv"), *TARGET)
    assert "no better than a constant" in printed.err
    assert parsed(printed)["std_mole_fraction"].between(9, 30).all()


@pytest.mark.parametrize("labels", [0, 1, 9])
def test_too_few_labels_give_a_spread_out_batch(tfal, complete, tmp_path, labels):
    """modAL issue 97: a committee that started without data crashed."""
    printed = tfal("suggest", with_labels(complete, labels, tmp_path / "t.csv"), *TARGET, "-n", 8)
    assert "Too few labels" in printed.err
    assert "spread-out first batch" in printed.err
    picks = parsed(printed)
    assert picks["predicted_mole_fraction"].isna().all()
    x = complete.iloc[:, 1:4].apply(lambda column: column / column.std()).to_numpy()

    def gap(rows):
        return (cdist(x, x[[*range(labels), *rows]]).min(axis=1) ** 2).mean()

    rng = np.random.default_rng(0)
    assert gap(picks["row"] - 2) < np.quantile([gap(rng.choice(len(x), 8)) for _ in range(100)], 0.05)


def test_one_class_so_far_gives_a_spread_out_batch(tfal, complete, tmp_path):
    path = with_labels(complete.assign(mole_fraction="inactive"), 30, tmp_path / "t.csv")
    printed = tfal("suggest", path, *TARGET)
    assert "same result" in printed.err
    assert parsed(printed)["row"].nunique() == 10


def test_picks_from_candidates_have_a_column_to_fill_in(tfal, rows, save):
    candidates = save([row[:4] for row in rows])
    printed = tfal("suggest", save(rows[:9], "results.csv"), "--target", "yield", "--candidates", candidates)
    picks = parsed(printed, dtype={"sample": str})
    assert picks["sample"].tolist() == [rows[row - 1][0] for row in picks["row"]]
    assert picks["yield"].isna().all()


def test_replicates_are_distinct_rows(tfal, save):
    rows = [["x", "y"], *[["1.5", ""], ["4", ""]] * 5]
    picks = parsed(tfal("suggest", save(rows), "--target", "y", "-n", 6))
    assert picks["row"].nunique() == 6
    assert set(picks["x"][:2]) == {1.5, 4}


def test_a_short_or_empty_pool_gives_both_counts(tfal, quick_model, complete, tmp_path):
    """scikit-activeml issue 255: fully labelled input ended in an obscure error."""
    printed = tfal("suggest", with_labels(complete, 243, tmp_path / "t.csv"), *TARGET, "-n", 5)
    assert "5 rows asked for, but only 3" in printed.err
    assert sorted(parsed(printed)["row"]) == [245, 246, 247]
    full = with_labels(complete, 246, tmp_path / "t.csv")
    assert (
        "5 rows asked for, but 0 to choose from (246 measured)" in tfal("suggest", full, *TARGET, "-n", 5, status=2).err
    )
    tfal("suggest", full, *TARGET, "--predictions", tmp_path / "all.csv")
    assert pd.read_csv(tmp_path / "all.csv")["predicted_mole_fraction"].count() == 246


def test_a_missing_feature_cell_does_not_break_selection(tfal, quick_model, complete, tmp_path):
    complete.loc[[3, 100], "sultine_ratio"] = np.nan
    printed = tfal("suggest", with_labels(complete, 20, tmp_path / "t.csv"), *TARGET)
    assert "'sultine_ratio' has no value in rows 5, 102" in printed.err
    assert parsed(printed)["predicted_mole_fraction"].count() == 10


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.xlsx"])
def test_output_keeps_cells_disarms_formulas_and_comes_back(tfal, save, read, tmp_path, name):
    rows = [
        ["code", "=x", "note", "y"],
        ["007", "-1.50", "=1+A1", ""],
        ["12345678901234567890", "1e3", "@me", ""],
    ]
    tfal("suggest", save(rows), "--target", "y", "--ignore", "code", "note", "-o", tmp_path / name)
    if name.endswith("xlsx"):
        cells = [cell for row in openpyxl.load_workbook(tmp_path / name).active for cell in row]
        assert {"=x", "007", -1.5, "=1+A1", rows[2][0]} <= {cell.value for cell in cells}
        assert "f" not in {cell.data_type for cell in cells}
    else:
        content = (tmp_path / name).read_bytes()
        text = (gzip.decompress(content) if name.endswith("gz") else content).decode().replace("\t", ",")
        assert ",code,'=x,note,y\n" in text
        assert ",007,-1.50,'=1+A1,\n" in text
        assert ",12345678901234567890,1e3,'@me,\n" in text
    again = read(tmp_path / name, ["y"], ignore=["code", "note", "rank"]).source
    assert again.names == rows[0]
    assert sorted(again.cells["=x"]) == ["-1.50", "1e3"]


def test_the_users_own_row_and_score_stay_theirs(tfal, save, tmp_path):
    rows = [["row", "x", "score"], *([letter, str(i * i), ""] for i, letter in enumerate("ABABAB"))]
    tfal("suggest", save(rows), "--target", "score", "-o", tmp_path / "out.csv")
    printed = tfal("suggest", tmp_path / "out.csv", "--target", "score")
    ours = [f"tfal_{name}" for name in ("rank", "row", "score", "predicted_score", "std_score")]
    assert list(parsed(printed)) == [*ours, *rows[0]]
    assert "'row': category" in printed.err


def test_bad_destinations_are_refused_before_reading(tfal, rows, save, tmp_path):
    path = save(rows)
    before = path.read_bytes()
    (tmp_path / "soft.csv").symlink_to(path)
    os.link(path, tmp_path / "hard.csv")
    for name in ("table.csv", "soft.csv", "hard.csv", "absent/out.csv", "out.parquet", "."):
        for option in ("-o", "--predictions"):
            printed = tfal("suggest", path, "--target", "yield", option, tmp_path / name, status=2)
            assert printed.err.startswith("tfal: error: cannot write")
    tfal("suggest", path, "--target", "yield", "-o", tmp_path / "a", "--predictions", tmp_path / "a", status=2)
    assert path.read_bytes() == before


def test_a_failed_write_leaves_the_earlier_output(tfal, rows, save, tmp_path, monkeypatch):
    def fail(file, *_):
        file.write("half")
        raise OSError("no space left")

    monkeypatch.setattr(output, "_write_text", fail)
    (tmp_path / "out.csv").write_text("earlier")
    tfal("suggest", save(rows), "--target", "yield", "-o", tmp_path / "out.csv", status=2)
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_misspelt_column_is_refused_before_the_slow_imports():
    script = (
        "import sys; from tfal.cli import main\n"
        "codes = [main([c, sys.argv[1], '--target', 'mol_fraktion']) for c in ('suggest', 'simulate')]\n"
        "print(codes, {'tensorflow', 'sklearn'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script, EXAMPLE], capture_output=True, text=True)
    assert done.stdout.strip() == "[2, 2] set()"
    assert done.stderr.count("the nearest is 'mole_fraction'") == len(done.stderr.splitlines()) == 2


@pytest.mark.parametrize("kind", ["first batch", "regression", "classification"])
@pytest.mark.parametrize("separate", [False, True])
def test_running_rows_count_as_pending(tfal, quick_model, measured_rows, save, kind, separate):
    for i, row in enumerate(measured_rows[1:15]):
        row[4] = {"first batch": "", "regression": row[4], "classification": "ab"[i % 2]}[kind]
    rows = [*measured_rows, *([f"1{row[0]}", *row[1:]] for row in measured_rows[1:] if not row[4])]
    options = ("--target", "yield", "--id", "sample", "-n", 5)
    path = save(rows)
    first = parsed(tfal("suggest", path, *options))
    if separate:
        started = save([rows[0], *(rows[row - 1] for row in first["row"])], "started.csv")
        printed = tfal("suggest", started, "--candidates", path, *options)
    else:
        printed = tfal("suggest", path, *options, "--exclude", *first["row"])
    assert "5 rows without a result as running" in printed.err
    assert not set(parsed(printed)["temperature"]) & set(first["temperature"])


def test_picks_keep_their_distance_from_running_rows_unless_those_are_dropped(tfal, quick_model, measured_rows, save):
    near = [[f"1{a}", str(float(b) + 0.5), *rest] for a, b, *rest in measured_rows[15:]]
    command = ("suggest", save([*measured_rows, *near]), "--target", "yield", "--id", "sample", "-n", 4)
    first = parsed(tfal(*command))

    def neighbours(printed):
        return (cdist(parsed(printed)[["temperature"]], first[["temperature"]]) < 1).sum()

    printed = tfal(*command, "--exclude", *first["row"])
    assert neighbours(printed) == 0
    assert "--drop" in printed.err
    assert neighbours(tfal(*command, "--drop", *first["row"])) >= 3


def test_replicates_of_running_rows_come_last(tfal, quick_model, measured_rows, save):
    path = save([*measured_rows, measured_rows[15]])
    picks = parsed(tfal("suggest", path, "--target", "yield", "--id", "sample", "--exclude", 16))
    assert picks["row"].nunique() == 10
    assert picks["row"].iloc[-1] == 26


def test_a_dash_reads_standard_input(tfal, rows, save, monkeypatch):
    path, options = save(rows), ("--target", "yield")
    expected = tfal("suggest", path, *options).out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    printed = tfal("suggest", "-", *options)
    assert printed.out == expected
    assert "Read standard input" in printed.err
    assert "standard input is empty" in tfal("suggest", "-", *options, status=2).err
    assert "not both" in tfal("suggest", "-", *options, "--candidates", "-", status=2).err


def test_the_file_behind_standard_input_is_not_overwritten(python, rows, save):
    path = save(rows)
    with path.open() as file:
        done = python("-m", "tfal", "suggest", "-", "--target", "yield", "-o", path, stdin=file, check=False)
    assert "never alters" in done.stderr


def test_a_table_with_spaces_is_answered_with_tabs(tfal, rows, save):
    path = save([[cell or "NA" for cell in row] for row in rows], separator="  ")
    assert list(parsed(tfal("suggest", path, "--target", "yield"), sep="\t"))[-5:] == rows[0]


def test_no_character_makes_a_written_workbook_unreadable(tfal, save, read, tmp_path):
    rows = [["x", "note\uffff", "y"], ["1", "a\uffffb", ""], ["5", "c\ufffe\x0bd", ""]]
    tfal("suggest", save(rows), "--target", "y", "-o", tmp_path / "out.xlsx")
    assert sorted(read(tmp_path / "out.xlsx", ["y"]).source.cells["note"]) == ["ab", "cd"]


FULL_DISK = """
import resource, sys, tfal.campaign.spread, tfal.tables.workbook
from tfal.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
if sys.argv[-1] == "-":
    sys.stdout = open("redirected", "w")
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize(("name", "n"), [("out.csv", 9), ("out.xlsx", 2), ("out.xlsx", 200), ("-", 9)])
def test_a_full_disk_is_one_line_that_names_the_file(python, complete, tmp_path, name, n):
    pytest.importorskip("resource")
    path = with_labels(complete, 0, tmp_path / "t.csv")
    (tmp_path / name).write_text("earlier")
    done = python("-B", "-c", FULL_DISK, "suggest", path, *TARGET, "-n", n, "-o", name, cwd=tmp_path, check=False)
    named = "standard output" if name == "-" else tmp_path / name
    assert done.stderr.splitlines()[-1] == f"tfal: error: cannot write {named}: File too large"
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert (tmp_path / name).read_text() == "earlier"
    assert not list(tmp_path.glob(".*"))


def test_only_the_errors_of_writing_are_laid_at_the_written_file(tmp_path):
    with pytest.raises(OSError, match="cannot write .*out.csv: No space") as caught, atomic(tmp_path / "out.csv"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert caught.value.errno == errno.ENOSPC
    with pytest.raises(FileNotFoundError, match="absent.csv"), atomic(tmp_path / "out.csv"):
        (tmp_path / "absent.csv").read_text()
