"""Awkward tables that all derive from one clean ``base.csv``. They lie in a folder ``cases`` beside TFAL_DATA."""

import io
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tables.building import assert_same


@pytest.fixture
def cases():
    folder = Path(os.environ.get("TFAL_DATA", "")).resolve().parent / "cases"
    if not (os.environ.get("TFAL_DATA") and (folder / "base.csv").is_file()):
        pytest.skip("needs the folder of cases beside TFAL_DATA")
    return folder


SAME_AS_BASE = {
    "R_table.txt": {},
    "R_table_tab.txt": {},
    "dot_missing.csv": {"unmeasured": ["."]},
    "dur.xlsx": {"ignore": ["time"]},
    "far_format.xlsx": {},
    "footer_n.csv": {},
    "merged_header.xlsx": {},
    "pandas_twice.csv": {},
    "pending.csv": {"unmeasured": ["PENDING"]},
    "percent_formats.xlsx": {},
    "pm_f.csv": {},
    "priority.csv": {"ignore": ["priority"]},
    "real_settings.csv": {},
    "section_rows.csv": {},
}


@pytest.mark.parametrize("name", SAME_AS_BASE)
def test_the_problem_is_that_of_the_clean_table(cases, read, name):
    assert_same(read(cases / name, **SAME_AS_BASE[name]), read(cases / "base.csv"))


@pytest.mark.parametrize(
    ("name", "options", "measured", "pool", "inputs"),
    [
        ("cp1251_t.csv", {"targets": ["выход"], "encoding": "cp1251"}, 14, 10, 5),
        ("dur.xlsx", {}, 14, 10, 6),
        ("footer_id2.csv", {"identifier": "run"}, 14, 10, 2),
        ("merged_num.xlsx", {}, 14, 10, 5),
        ("merged_target.xlsx", {}, 14, 10, 5),
        ("pm_t_rep.csv", {}, 14, 10, 5),
        ("real_settings.csv", {"numeric": ["NO", "tube_ID", "cycles"]}, 14, 10, 8),
        ("shuffled.parquet", {}, 13, 9, 5),
        ("unit2_t_rep.csv", {}, 14, 10, 5),
        ("unit_one_bare_f.csv", {}, 14, 10, 5),
    ],
)
def test_rows_and_inputs_of_a_regression(cases, read, capsys, name, options, measured, pool, inputs):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    problem = read(cases / name, **options)
    assert (len(problem.measured), len(problem.pool), problem.x.shape[1]) == (measured, pool, inputs)
    assert problem.problem.task == "regression"
    assert np.nanmax(problem.results) <= 53
    assert "no value" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cp1251_t.csv", "Warning: .*'âûõîä'.*--encoding"),
        ("dot_missing.csv", r"error: .*--unmeasured '\.'"),
        ("mixed_units_f.csv", "error: .*'500 uM' in row 2"),
        ("pending.csv", "error: .*--unmeasured 'PENDING'"),
        ("priority.csv", "Warning: .*--ignore 'priority'"),
        ("real_settings.csv", "'NO', 'tube_ID': .*--numeric.*\n.*'cycles': .*--numeric"),
        ("rt.csv", "Warning: .*'rt' in row 2.*lose their order"),
        ("section_rows.csv", "Skipped row 2, 6"),
        ("tbd_class.csv", "error: .*--unmeasured 'TBD'"),
        ("utf8_one_1252.csv", "Warning: .*'Ã„thanol'.*--encoding"),
    ],
)
def test_messages(cases, tfal, quick_model, name, message):
    assert re.search(message, tfal("suggest", cases / name, "--target", "yield", "-n", 2, status=None).err)


def test_running_settings_are_not_suggested_again(cases, tfal, quick_model):
    command = ("suggest", cases / "twins.csv", "--target", "yield", "-n", 5)
    first = pd.read_csv(io.StringIO(tfal(*command).out))
    second = pd.read_csv(io.StringIO(tfal(*command, "--exclude", *first["row"]).out))
    assert first.merge(second, on=["temp", "conc", "solvent"]).empty
