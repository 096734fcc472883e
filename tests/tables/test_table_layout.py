"""Which rows are the header, which are data, and which only look like it."""

import datetime
import itertools
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from tables.building import assert_same, table, typed, with_column, workbook

STATISTICS = {"Mittelwert": np.mean, "Écart type": lambda x: np.std(x, ddof=1), "合計": np.sum, "Anzahl": len}


def summary(rows, label, statistic, digits=2):
    temperature, conc, result = (
        f"{statistic([float(row[i]) for row in rows[1:] if row[i]]):.{digits}f}" for i in (1, 2, 4)
    )
    return [label, temperature, conc, "", result]


@pytest.mark.parametrize("label", STATISTICS)
@pytest.mark.parametrize("named", [True, False])
def test_a_last_row_that_equals_a_statistic_is_no_measurement(rows, read, capsys, label, named):
    last = summary(rows, label * named, STATISTICS[label], 3)
    if label == "Anzahl" and not named:
        last[0] = "n"  # A short count alone could be a result.
    assert_same(read([*rows, last]), read(rows))
    assert "--keep 26" in capsys.readouterr().err


@pytest.mark.parametrize("statistic", [np.median, max])
def test_a_median_or_an_extreme_needs_a_word_beside_it(rows, read, statistic):
    assert_same(read([*rows, summary(rows, "итог", statistic, 3)]), read(rows))
    assert len(read([*rows, summary(rows, "024", statistic, 3)]).measured) == 9


def test_the_mean_of_the_results_alone(rows, read):
    assert_same(read([*rows, ["", "", "", "", summary(rows, "", np.mean)[4]]]), read(rows))


@pytest.mark.parametrize(
    ("label", "statistic", "digits"),
    [("Mean (n=8)", np.mean, 1), ("Promedio", np.mean, 0), ("SEM", scipy.stats.sem, 2), ("Máximo", max, 2)],
)
def test_a_word_and_a_statistic_of_the_results_alone(rows, read, label, statistic, digits):
    assert_same(read([*rows, [label, "", "", "", summary(rows, "", statistic, digits)[4]]]), read(rows))


def test_a_mean_in_scientific_notation(read):
    rows = table(x=[1, 5, 3, 10], y=[446_812, 382_655, 296_401, 453_790])
    assert_same(read([*rows, ["4.75", "3.95E+05"]], ["y"]), read(rows, ["y"]))


def test_a_count_under_every_column(rows, read):
    assert_same(read([*rows, ["n", "24", "24", "24", "8"]]), read(rows))


def test_the_description_that_pandas_gives(rows, save, read):
    described = pd.read_csv(save(rows)).describe().round(3).astype(str)
    footer = [["", row["temperature"], row["conc"], name, row["yield"]] for name, row in described.iterrows()]
    assert_same(read([*rows, *footer]), read(rows))


@pytest.mark.parametrize("last", [["newest", "THF", "9"], ["newest", "DMF", "9"], ["A", "", "5.25"]])
def test_a_run_that_equals_a_statistic_by_chance(read, last):
    rows = table(ligand=list("ABAB"), solvent=["THF", "THF", "water", "water"], y=[1, 9, 4, 7])
    assert len(read([*rows, last], ["y"]).measured) == 5


def test_candidates_below_a_subtotal_are_kept(read):
    rows = table(name=["ant", "bee", "cat", "Mean", "dog"], x=[1, 5, 3, 3, 8], y=[2, 4, 9, 5, ""])
    assert len(read(rows, ["y"], exclude=["name=Mean"]).pool) == 1


def test_a_block_of_summaries_with_decimal_commas_and_a_note(rows, save, read):
    footer = [summary(rows, label, f) for label, f in {**STATISTICS, "kleinste": min, "größte": max}.items()]
    footer += [["VK", "61.0", "40.2", "", "77.1"], ["geprüft am Montag"]]
    german = [[cell.replace(".", ",") for cell in row] for row in [*rows, *footer]]
    assert_same(read(save(german, "german.csv", ";")), read(rows))


def test_summaries_that_are_out_of_date_go_by_their_names(rows, read):
    footer = [["Average", "1", "2", "", "3"], ["SD", "4", "5", "", "6"], ["n", "20", "20", "", "6"]]
    assert_same(read([*rows, *footer]), read(rows))


@pytest.mark.parametrize("name", ["SD", "Max"])
def test_a_run_with_the_name_of_a_statistic_is_a_measurement(rows, read, capsys, name):
    problem = read([*rows, [name, "310", "0.7", "water", "41.5"]], identifier="sample")
    assert problem.results[problem.measured[-1], 0] == 41.5
    assert f"--exclude 'sample={name}'" in capsys.readouterr().err


def test_the_centre_and_the_corner_of_a_design_are_runs(read):
    corners = [[str(a), str(b), str(a + b)] for a, b in itertools.product([10, 30], [100, 200])]
    for last in ([["20", "150", ""]], [["20", "150", "170"]] * 2, [["30", "200", "230"]]):
        assert len(read([["a", "b", "yield"], *corners, *last]).x) == 4 + len(last)


def test_headings_and_repeated_headers_within_the_table(rows, read, capsys):
    sections = [rows[0], ["Plate 1"], *rows[1:5], ["Plate 2", "", "", "", ""], rows[0], *rows[5:]]
    assert_same(read(sections), read(rows))
    printed = capsys.readouterr().err
    assert "row 2, 7 as a heading" in printed
    assert "row 8 as a repeated header" in printed


def test_a_candidate_with_its_only_setting_is_no_heading(read):
    rows = table(ligand=list("ABABAB"), y=[1, 2, 3, 4, 5, ""], z=[5, 3, 4, 2, 1, ""])
    assert read(rows, ["y", "z"]).pool.tolist() == [5]


@pytest.mark.parametrize(
    "header",
    [
        [["sample", "Settings", "", "", "yield"], ["", "temperature", "conc", "solvent", ""]],
        [["sample", "Settings", "", "", "yield"], ["", "temperature", "conc", "solvent", "%"]],
        [["sample", "Settings", "", "", "Result"], ["", "temperature", "conc", "solvent", "yield"]],
        [["sample", "temperature", "conc", "solvent", "Result"], ["", "", "", "", "yield"]],
        [["Run", *["Settings"] * 3, "Result"], ["sample", "temperature", "conc", "solvent", "yield"]],
    ],
)
def test_two_header_rows(rows, read, header):
    problem = read([*header, *rows[1:]])
    assert problem.source.names == rows[0]
    assert_same(problem, read(rows))


def test_names_that_two_groups_share_begin_with_their_groups(read):
    rows = [["x", "Yield", "", "Purity", ""], ["", "mean", "sd", "mean", "sd"], [*"15273"], [*"46182"]]
    problem = read(rows, ["Yield mean", "Purity mean"])
    assert problem.source.names == ["x", "Yield mean", "Yield sd", "Purity mean", "Purity sd"]
    assert problem.results.tolist() == [[5, 7], [6, 8]]


def test_a_title_does_not_name_the_index(rows, read):
    indexed = [[str(i * 7 % 50) if i else "", *row] for i, row in enumerate(rows)]
    assert_same(read([["Operator", "Ann"], *indexed]), read(rows))


def test_merged_names_and_headings(rows, read, tmp_path):
    header = [["Screen"], ["sample", "Settings", None, None, "yield"], [None, *rows[0][1:4]]]
    cells = [*header, *typed(rows)[1:5], ["Second plate"], *typed(rows)[5:]]
    merged = ["A1:XFD1", "A2:A3", "B2:D2", "E2:E3", "A8:E8"]
    problem = read(workbook(tmp_path / "t.xlsx", data=cells, merged=merged))
    assert problem.source.names == rows[0]
    assert_same(problem, read(rows))


def test_a_merged_value_belongs_to_every_cell_it_covers(read, tmp_path):
    cells = [["a", "b", "yield"], [20, 1, 5.5], [None, 7, None], [None, 3, 9], [40, None, None]]
    problem = read(workbook(tmp_path / "t.xlsx", data=cells, merged=["A2:A4", "C2:C3", "A5:B5"]))
    assert_same(problem, read(table(a=[20, 20, 20, 40], b=[1, 7, 3, 40], y=[5.5, 5.5, 9, ""]), ["y"]))


def test_a_column_that_is_two_merged_cells_wide_counts_once(read, tmp_path):
    cells = [["a", None, "yield"], [20, None, 5.5], [30, None, 7], [45, None, None]]
    path = workbook(tmp_path / "t.xlsx", data=cells, merged=[f"A{row}:B{row}" for row in range(1, 5)])
    assert read(path).x.shape == (3, 1)


def test_every_percent_format_is_a_percentage(read, tmp_path):
    forms = ["0%", "0.0\\ %", "#,##0.00%", "0.0%;[Red]-0.0%", "_(* 0.0%_)", "0.0 %"]
    cells = [["x", "yield"], *([i * i, 0.125 * i + 0.01] for i in range(len(forms)))]
    path = workbook(tmp_path / "t.xlsx", data=cells, formats={f"B{i + 2}": form for i, form in enumerate(forms)})
    assert read(path).results[:, 0].tolist() == [1, 13.5, 26, 38.5, 51, 63.5]
    path = workbook(tmp_path / "t.xlsx", data=[["x", "yield"], [1, 53], [4, 7]], formats={"B2": '0"%"', "B3": "0\\%"})
    assert read(path).results[:, 0].tolist() == [53, 7]


def test_durations_in_every_format(read, tmp_path):
    times = [datetime.timedelta(seconds=seconds) for seconds in (0, 4020.5, 93600, 45)]
    frame = pd.DataFrame({"x": [1, 5, 2, 9], "time": times})
    frame.to_csv(tmp_path / "t.csv", index=False)
    paths = [tmp_path / "t.csv"]
    for name, form in (("hours", "[h]:mm:ss"), ("clock", "h:mm:ss")):
        cells = [["x", "time"], *zip(frame["x"], times, strict=True)]
        paths.append(workbook(tmp_path / f"{name}.xlsx", data=cells, formats={f"B{i}": form for i in range(2, 6)}))
    for path in paths:
        assert read(path, ["time"]).results[:, 0].tolist() == [0, 4020.5, 93600, 45]
    pytest.importorskip("pyarrow")
    frame.to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet", ["time"]).results[:, 0].tolist() == [0, 4020.5, 93600, 45]


def test_a_format_far_from_the_table_does_not_widen_it(rows, read, tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=typed(rows), formats={"XFD1": "0.0", "XFD7": "0.0", "A9000": "0.0"})
    assert_same(read(path), read(rows))


def test_a_strict_open_xml_workbook(rows, read, tmp_path):
    usual = workbook(tmp_path / "usual.xlsx", data=typed(rows))
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile(tmp_path / "strict.xlsx", "w") as strict:
        for name in source.namelist():
            xml = source.read(name).decode().replace("<workbook ", '<workbook conformance="strict" ')
            for part in ("spreadsheetml", "officeDocument", "drawingml"):
                xml = xml.replace(f"schemas.openxmlformats.org/{part}/2006/", f"purl.oclc.org/ooxml/{part}/")
            strict.writestr(name, xml)
    assert_same(read(tmp_path / "strict.xlsx"), read(rows))


@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize("quote", ['"', ""])
def test_r_writes_row_names_that_have_no_heading(rows, save, read, separator, quote):
    names = [f'"car {i}"' if quote else str(i + 1) for i in range(24)]
    body = [
        [name, a, b, c, f"{quote}{d}{quote}", e or "NA"] for name, (a, b, c, d, e) in zip(names, rows[1:], strict=True)
    ]
    path = save([[f"{quote}{name}{quote}" for name in rows[0]], *body], "r.txt", separator)
    assert_same(read(path), read(rows))


def test_an_unquoted_decimal_comma_is_not_taken_for_row_names(read):
    with pytest.raises(ValueError, match="row 2: 4 cells under a header of 3"):
        read([["a", "b", "yield"], ["7", "1,5", "3"], ["9", "2,5", "4"]])


def test_the_index_of_pandas_is_no_setting(rows, save, read, tmp_path):
    frame = pd.read_csv(save(rows), dtype={"sample": str}).set_axis([i * 31 % 17 for i in range(24)])
    frame.reset_index(drop=True).to_csv(tmp_path / "t.csv", index_label=False)
    assert_same(read(tmp_path / "t.csv"), read(rows))
    frame.to_csv(tmp_path / "t.csv")
    for _ in range(2):
        pd.read_csv(tmp_path / "t.csv").to_csv(tmp_path / "t.csv")
    assert_same(read(tmp_path / "t.csv"), read(rows))
    pytest.importorskip("pyarrow")
    frame.to_parquet(tmp_path / "t.parquet")
    assert_same(read(tmp_path / "t.parquet"), read(rows))


def test_a_table_with_a_column_named_as_tfal_names_its_own(rows, read):
    rows = with_column(with_column(with_column(rows, "row", range(24)), "predicted_a", range(24)), "std_a", [1, 4] * 12)
    assert [read(rows, numeric=names).x.shape[1] for names in ([], ["std_a"])] == [5, 6]
