"""How columns and rows are understood."""

import numpy as np
import pytest
from tables.building import assert_same, table, with_column


@pytest.mark.parametrize("word", ["failed", "<0.5", "12 mg", "inf", "1e999", "10³", "1.2.3"])
@pytest.mark.parametrize("row", [1, 4])
def test_a_stray_word_in_a_numeric_target_names_its_row(rows, read, word, row):
    rows[row][4] = word
    with pytest.raises(ValueError, match=f"'{word}' in row {row + 1}.*--exclude"):
        read(rows)
    assert len(read(rows, exclude=[f"yield={word}"]).measured) == 7


def test_a_stray_word_in_a_feature_names_row_and_column(rows, read):
    rows[12][1] = "room"
    with pytest.raises(ValueError, match="'temperature' has 'room' in row 13.*--categorical"):
        read(rows)
    assert read(rows, ignore=["Temperature"]).x.shape[1] == 4


def test_a_missing_feature_cell_names_row_and_column(rows, read, capsys):
    """modAL issue 58: one NaN broke batch selection."""
    rows[12][1] = "NaN"
    x = read(rows).x
    assert "column 'temperature' has no value in row 13" in capsys.readouterr().err
    assert np.flatnonzero(x[:, -1]).tolist() == [11]


def test_quantities_in_mixed_units_are_not_classes(read):
    with pytest.raises(ValueError, match="'2 g' in row 3"):
        read(table(x=[1, 5, 3, 9], y=["5 mg", "2 g", "5 mg", ""]), ["y"])


@pytest.mark.parametrize("classes", [["active", "none"], ["+", "-"], ["K", "Na"]])
def test_a_text_target_is_classification(read, classes):
    problem = read(table(x=[1, 5, 3, 9], y=[*classes, classes[0], "NA"]), ["y"]).problem
    assert problem.classes == classes
    assert problem.labels.tolist() == [*classes, classes[0]]


def test_task_settles_classes_coded_as_numbers(read, capsys):
    rows = table(x=np.arange(9) ** 2, y=[0, 1, "1.0", 0, 1, 0, 1, 0, ""])
    assert read(rows, ["y"]).problem.task == "regression"
    assert "--task classification" in capsys.readouterr().err
    assert read(rows, ["y"], task="classification").problem.classes == ["0", "1"]


def test_rows_with_only_some_targets_are_left_out(rows, read, capsys):
    rows = with_column(rows, "purity", [*range(7), "", 3, *[""] * 15])
    problem = read(rows, ["yield", "purity"])
    assert (problem.measured.tolist(), problem.pool[0]) == (list(range(7)), 9)
    assert "only some targets are measured in rows 9, 10" in capsys.readouterr().err


def test_categorical_makes_categories_of_numbers_and_keeps_case(rows, read):
    assert read(with_column(rows, "plate", [1, 2, 3] * 8), categorical=["plate"]).x.shape[1] == 8
    rows = with_column(rows, "ligand", ["THF", "thf", "DMF"] * 8)
    assert [read(rows, categorical=names).x.shape[1] for names in ([], ["ligand"])] == [7, 8]


def test_names_that_differ_only_in_case_are_two_columns(read):
    rows = table(T=[20, 50, 30], t=[5, 1, 9], y=[1, 2, ""])
    assert read(rows, ["y"]).x.shape[1] == 2
    assert read(rows, ["y"], ignore=["t"]).x.argmax() == 1


def test_many_categories_make_a_bounded_number_of_inputs(read):
    rows = table(ligand=[f"L{i % 500}" for i in range(2000)], y=[1, 2] + [""] * 1998)
    assert read(rows, ["y"]).x.shape[1] == 200


def test_a_sweep_in_steps_of_one_is_a_feature_if_it_is_the_only_one(read):
    assert read(table(temperature=range(20, 40), y=[1, 2] + [""] * 18), ["y"]).x.shape == (20, 1)


def test_heavy_tails_neither_crowd_the_rest_nor_lose_their_order(read):
    values = np.sort(np.random.default_rng(0).normal(size=200))
    values[-1] = 1e9
    x = read(table(a=values, b=10.0 ** np.linspace(-4, 4, 200), y=[1] + [""] * 199), ["y"]).x
    assert (np.diff(x, axis=0) > 0).all()
    assert np.abs(x).max() < 7
    assert (x[:-1].std(axis=0) > 0.8).all()


def test_exclusion_by_row_range_and_value(rows, read):
    rows = with_column(rows, "status", ["Failed", *["done"] * 7, "running", *[""] * 15])
    problem = read(rows, exclude=["status=failed", "status=running", "12", "14-16"])
    assert problem.source.cells.index[[*problem.measured, *problem.pool]].tolist() == [
        *range(3, 10),
        11,
        13,
        *range(17, 26),
    ]
    assert problem.x.shape[1] == 5
    for rule in ("99", "running"):
        with pytest.raises(ValueError, match="--exclude"):
            read(rows, exclude=[rule])


def test_candidates_in_another_dialect_give_the_same_inputs(rows, save, read):
    others = [[cell.replace(".", ",") for cell in row[3::-1]] for row in [rows[0], *rows[9:]]]
    problem = read(save(rows[:9], "results.csv"), candidates=save(others, "candidates.csv", ";"))
    np.testing.assert_array_equal(problem.x, read(rows).x)
    assert problem.pool.tolist() == list(range(8, 24))


@pytest.mark.parametrize("identifier", [None, "sample"])
def test_candidates_that_are_measured_or_running_are_not_offered(rows, save, read, identifier):
    problem = read(save(rows[:11], "results.csv"), candidates=save([row[:4] for row in rows]), identifier=identifier)
    assert problem.source.cells.index[problem.pool - 10].tolist() == list(range(12, 26))


def test_an_identifier_that_both_files_hold_is_no_category(rows, save, read):
    rows = with_column(rows, "vial", [f"V{i}" for i in range(24)])
    assert read(save(rows[:11], "results.csv"), candidates=save(rows)).x.shape[1] == 5


def test_results_among_the_candidates_count_once(rows, save, read):
    assert len(read(save(rows[:4], "results.csv"), candidates=save(rows)).measured) == 8


def test_a_renamed_column_among_the_candidates_is_an_error(rows, save, read):
    others = [["sample", "temp", "conc", "solvent"], *(row[:4] for row in rows[9:])]
    with pytest.raises(ValueError, match="'temp' where .* has 'temperature'"):
        read(save(rows[:9], "results.csv"), candidates=save(others))


def test_a_status_with_several_waiting_values_is_no_feature(rows, read):
    status = ["done"] * 8 + ["running"] * 2 + ["planned"] * 14
    np.testing.assert_array_equal(read(with_column(rows, "status", status)).x, read(rows).x)


def test_a_sweep_in_steps_of_one_is_a_setting(rows, read, capsys):
    assert read(with_column(rows, "pressure", range(20, 44))).x.shape[1] == read(rows).x.shape[1] + 1
    assert "--ignore 'pressure'" in capsys.readouterr().err


def test_one_result_with_the_other_decimal_mark_is_not_a_thousand_times_as_large(save, read):
    rows = table(x=["0,5", "2,25", "1,5", "7,5"], y=["1,412", "1,489", "1.512", ""])
    with pytest.raises(ValueError, match="'1.512' in row 4.*--decimal"):
        read(save(rows, separator=";"), ["y"])


def test_the_few_cells_without_a_unit_are_the_ones_named(read):
    with pytest.raises(ValueError, match="'0.4' in row 5, without the unit"):
        read(table(x=[1, 5, 3, 9, 2], y=["50%", "61%", "20%", "0.4", ""]), ["y"])


def test_one_identifier_for_two_settings_is_refused(save, read):
    candidates = save(table(name=[1, 2, 3], x=[10, 50, 30]), "candidates.csv")
    with pytest.raises(ValueError, match="row 2 of candidates.csv.*other settings"):
        read(table(name=[1, 2], x=[1, 5], y=[3, 4]), ["y"], candidates=candidates, identifier="name")


@pytest.mark.parametrize("form", ["{} ± 0.4", "{}+/-0.4 mg", "{}% ± 2%", "{} m2/g", "{} mol L-1", "${}", "{}°C"])
def test_a_quantity_is_its_number_in_a_target_and_in_a_setting(read, form):
    x, y = [1.5, 20, 3, 1.5, 7], [12.3, -4, 12.3, 8]
    rows = table(x=[form.format(v) for v in x], y=[*(form.format(v) for v in y), ""])
    assert_same(read(rows, ["y"]), read(table(x=x, y=[*y, ""]), ["y"]))


def test_zero_needs_no_unit(read):
    y = [1, 2, 3, 4, ""]
    assert_same(read(table(x=[0, "5 mM", 0, "2 mM", 0], y=y), ["y"]), read(table(x=[0, 5, 0, 2, 0], y=y), ["y"]))


@pytest.mark.parametrize("values", [["10-20", "20-30", "5-10"], ["1+", "5+x", "~3"], ["1 h", "2 h", "30 min"]])
@pytest.mark.parametrize("target", ["x", "y"])
def test_cells_that_begin_with_numbers_are_never_text_or_classes(read, values, target):
    with pytest.raises(ValueError, match=r"column 'x' has .* in row \d"):
        read(table(x=values * 3, y=[1.5, 7, 3] * 3), [target])


@pytest.mark.parametrize("names", [["2-propanol", '"1,4-dioxane"', "2-MeTHF"], ["64-17-5", "67-56-1", "7732-18-5"]])
def test_names_that_begin_with_digits_are_categories(read, names):
    assert read(table(x=names * 2, y=[1, 2, 3, 4, "", ""]), ["y"]).x.shape[1] == 3


def test_ordinary_settings_and_sorted_classes_bring_no_warning(measured_rows, read, capsys):
    rows = with_column(with_column(measured_rows, "light", [0, 0, 1, 0, 1, 1] * 4), "bar", [1, 5, 10, 5] * 6)
    read(rows)
    read(table(x=np.arange(9) ** 2, y=list("aaabbbccc")), ["y"])
    assert "Warning" not in capsys.readouterr().err


def test_a_column_cannot_be_both_numeric_and_categorical(rows, read):
    with pytest.raises(ValueError, match="'conc' is named twice"):
        read(rows, numeric=["conc"], categorical=["CONC"])
    with pytest.raises(ValueError, match="'water' in row 2.*not a number"):
        read(rows, numeric=["solvent"])


def test_which_rows_count_as_running(rows, read):
    rows[20][1] = ""
    problem = read(rows, exclude=["2", "12", "21"], drop=["13"])
    assert problem.source.cells.index[problem.running].tolist() == [12]


def test_two_files_need_one_unit_only_for_numbers_that_are_used(save, read):
    candidates = save(table(dose=["1 g", "2 g"], x=[2, 7]), "candidates.csv")
    done = table(dose=["5 mg", "8 mg"], x=[1, 5], y=[3, 4])
    with pytest.raises(ValueError, match="'dose' is in 'mg' and in 'g'"):
        read(done, ["y"], candidates=candidates)
    assert read(done, ["y"], candidates=candidates, ignore=["dose"]).x.shape == (4, 1)
