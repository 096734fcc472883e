"""Every flag that a message offers is copied from that message and followed."""

import re
import shlex

import pandas as pd
import pytest
from tables.building import table, typed, with_column, with_results, workbook

OFFER = re.compile(r"--[a-z]+(?:[ =]'[^']*'| \d[\d-]*| (?:point|comma|classification)\b)+")
ORDINARY = "14 rows measured, 10 to choose from"


def column(name, values):
    return lambda rows: with_column(rows, name, values)


def results(change):
    return lambda rows: with_results(rows, change)


def cell(row, position, text):
    return lambda rows: [*rows[:row], [*rows[row][:position], text, *rows[row][position + 1 :]], *rows[row + 1 :]]


def grades(rows):
    return [rows[0], *([*row[:4], row[4] and ["good", "bad"][i % 2]] for i, row in enumerate(rows[1:]))]


def used(name):
    return rf"'{name}'.*: (number|category)"


def ignored(name):
    return {f"--ignore '{name}'": f"'{name}': not used, ignored"}


def placeholder(word, measured):
    return {f"--unmeasured{word}": ORDINARY, f"--keep{word}": f"{measured} rows measured"}


# How the table is changed, words of the message about that, and what each flag that it offers has to bring about.
CASES = {
    "pending": (results(lambda y: y or "PENDING"), "'PENDING' in row 16", {"--unmeasured 'PENDING'": ORDINARY}),
    "dot": (results(lambda y: y or "."), "'.' in row 16", {"--unmeasured '.'": ORDINARY}),
    "sentinel": (results(lambda y: y or "-999"), "may stand for no result", placeholder("='-999'", 24)),
    "failed": (
        cell(2, 4, "failed"),
        "'failed' in row 3",
        {"--unmeasured 'failed'": "13 rows measured, 11 to", "--exclude 'yield=failed'": "13 rows measured, 10 to"},
    ),
    "failed among pending": (
        lambda rows: cell(2, 4, "failed")(with_results(rows, lambda y: y or "PENDING")),
        "'failed' in row 3,",
        {"--unmeasured 'failed'": "--unmeasured 'PENDING'", "--exclude 'yield=failed'": "--unmeasured 'PENDING'"},
    ),
    "detection limit among pending": (
        lambda rows: cell(2, 4, "<0.5")(with_results(rows, lambda y: y or "PENDING")),
        "'<0.5' in row 3",
        {"--exclude 'yield=<0.5'": "--unmeasured 'PENDING'"},
    ),
    "pending among percentages": (
        results(lambda y: f"{y}%" if y else "PENDING"),
        "'PENDING' in row 16",
        {"--unmeasured 'PENDING'": ORDINARY},
    ),
    "detection limit": (cell(2, 4, "<0.5"), "'<0.5' in row 3", {"--exclude 'yield=<0.5'": "13 rows measured, 10 to"}),
    "codes and a word": (
        results(lambda y: y and ["1", "2", "many"][int(float(y)) % 3]),
        "'many' in row",
        {
            "--unmeasured 'many'": "target, number",
            "--exclude 'yield=many'": "measured, 10 to choose",
            "--task classification": r"classes \('1', '2', 'many'\)",
        },
    ),
    "codes": (results(lambda y: y and str(int(float(y)) % 2)), "holds only", {"--task classification": "classes"}),
    "all different": (results(lambda y: y and f"kind {y}"), "another text", {"--task classification": ORDINARY}),
    "TBD": (lambda rows: cell(15, 4, "TBD")(grades(rows)), "may stand for no result", placeholder(" 'TBD'", 15)),
    "a class that fills the last rows": (
        lambda rows: with_results(grades(rows), lambda y: y or "offen"),
        "may stand for no result",
        placeholder(" 'offen'", 24),
    ),
    "a class named null": (lambda rows: cell(15, 4, "null")(grades(rows)), "empty cell", {"--keep 'null'": "15 rows"}),
    "word in a setting": (
        cell(3, 1, "room"),
        "'room' in row 4",
        {
            "--categorical 'temperature'": "'temperature': category",
            **ignored("temperature"),
            "--unmeasured 'room'": "no value in row 4",
        },
    ),
    "mixed units": (
        column("dose", ["500 uM", *["1 mM", "2 mM", "4 mM"] * 7, "1 mM", "2 mM"]),
        "'500 uM' in row 2",
        {"--categorical 'dose'": "'dose': category", **ignored("dose")},
    ),
    "mostly words": (
        column("bath", ["rt", "rt", "40", "rt", "rt", "65"] * 4),
        "lose their order",
        {"--categorical 'bath'": r"^(?!.*lose their order).*'bath': category"},
    ),
    "gap": (cell(3, 1, "NA"), "unknown there", {"--exclude 'temperature=NA'": "13 rows measured, 10 to"}),
    "decimal mark": (
        column("mass", ['"1,200"', '"2,500"', "3"] * 8),
        "for decimals or for thousands",
        {"--decimal point": used("mass")},
    ),
    "priority": (column("priority", [-1] * 14 + [0, 1] * 5), "same in every measured row", ignored("priority")),
    "status": (column("stage", ["ok", "redo"] * 7 + ["next", "later"] * 4 + ["redo"] * 2), "status", ignored("stage")),
    "status that overlaps": (
        column("stage", ["ok", "seen"] * 7 + ["ok"] * 3 + ["next"] * 7),
        "status",
        ignored("stage"),
    ),
    "named replicates": (column("vial", [f"V{i // 2 + 1}" for i in range(24)]), "steps of one", ignored("vial")),
    "replicates": (column("shot", [1, 2, 3] * 8), "steps of one", ignored("shot")),
    "two replicates": (column("shot", [1, 2] * 12), "steps of one", ignored("shot")),
    "counter of settings": (column("trip", [i // 2 + 1 for i in range(24)]), "steps of one", ignored("trip")),
    "shuffled counter": (column("run", [f"R{i * 5 % 12}" for i in range(24)]), "name of a counter", ignored("run")),
    "shuffled numbers": (column("trip", [i * 5 % 12 for i in range(24)]), "steps of one", ignored("trip")),
    "time of day": (column("start", [f"{9 + i * 5 % 7}:30" for i in range(24)]), "durations", ignored("start")),
    "heading": (lambda rows: [*rows, ["S25"], ["S26"]], "heading", {"--keep 26-27": "12 to choose"}),
    "summary": (lambda rows: [*rows, ["Total", "9", "1", "water", "7"]], "summary", {"--keep 26": "15 rows measured"}),
    "subtotal": (
        lambda rows: [*rows[:9], ["Mean", "9", "1", "water", "7"], *rows[9:]],
        "summary",
        {"--exclude 'sample=Mean'": ORDINARY, "--keep 'Mean'": "15 rows measured"},
    ),
}


@pytest.fixture
def suggest(tfal, save, monkeypatch):
    """Run ``tfal suggest`` on rows, without training, and return its messages."""
    monkeypatch.setattr("tfal.campaign.problem.MIN_LABELS", 100)

    def run(rows, *options, status=0):
        path = save(rows) if isinstance(rows, list) else rows
        return tfal("suggest", path, "--target", "yield", "-n", 2, *options, status=status).err

    return run


@pytest.mark.parametrize("case", CASES)
def test_each_offered_flag_does_what_it_promises(measured_rows, suggest, case):
    change, words, outcomes = CASES[case]
    rows = change(measured_rows)
    (message,) = [line for line in suggest(rows, status=None).splitlines() if words in line and "--" in line]
    assert OFFER.findall(message) == list(outcomes)
    for flag, outcome in outcomes.items():
        # The table may have a second fault, which has a remedy of its own, or no candidate left.
        status = 2 if outcome.startswith(("--", "24 rows")) else 0
        assert re.search(outcome, suggest(rows, *shlex.split(flag), status=status), re.DOTALL)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("NO", [i * 37 % 101 for i in range(24)]),
        ("tube_ID", [2, 4, 6] * 8),
        ("cycles", range(1, 25)),
        ("Unnamed: 0", [i * 5 % 7 for i in range(24)]),
        ("", [i * 5 % 7 for i in range(24)]),
        ("date", [45000 + i % 5 for i in range(24)]),
        ("day", ["2024-01-05", "2024-02-05"] * 12),
        ("ligand", [f"L{i}" for i in range(24)]),
        ("stage", ["done"] * 14 + ["to do"] * 10),
        ("purity", [*range(80, 94), *[""] * 10]),
    ],
)
def test_a_column_that_is_set_aside_names_the_flag_that_restores_it(measured_rows, suggest, name, values):
    rows, name = with_column(measured_rows, name, values), name or "(column 6)"
    flag = re.search(rf"'{re.escape(name)}'.*: not used, .*\((--\w+) uses it\)", suggest(rows))[1]
    assert re.search(used(re.escape(name)), suggest(rows, flag, name))


@pytest.mark.parametrize(
    ("values", "change"),
    [([0.001, 0.01, 0.1, 1, 10, 100] * 4, "logarithm"), ([*[1.5, 2, 2.5] * 7, 2, 2, 9], "outliers")],
)
def test_numeric_undoes_a_transformation(measured_rows, suggest, read, values, change):
    rows = with_column(measured_rows, "a", values)
    assert re.search(f"'a': .*{change}.*--numeric", suggest(rows))
    assert change not in suggest(rows, "--numeric", "a")
    plain = pd.Series(values, dtype=float)
    assert read(rows, numeric=["a"]).x[:, 0] == pytest.approx((plain - plain.mean()) / plain.std(ddof=0), abs=1e-6)


@pytest.mark.parametrize(
    ("values", "change"),
    [
        (["1:10", "1:50", "1:20"] * 8, "read as 80"),
        (["Thf", "THF", "DMF"] * 8, "'Thf'"),
    ],
)
def test_categorical_keeps_the_text_as_it_is(measured_rows, suggest, read, values, change):
    rows = with_column(measured_rows, "a", values)
    assert re.search(f"{change}.*--categorical", suggest(rows))
    assert read(rows, categorical=["a"]).x.shape[1] == 5 + len(set(values))


@pytest.mark.parametrize("header", [["base", "bath", "yield"], ["base", "", "yield"]])
def test_keep_restores_a_first_row_that_looks_like_units_or_names(suggest, header):
    rows = [header, ["KOH", "rt", ""], ["NaH", "40", "3"], ["NaH", "55", ""], ["LDA", "70", "8"], ["LDA", "75", "9"]]
    flags = shlex.split(OFFER.search(suggest(rows))[0])
    assert flags == ["--keep", "2"]
    assert "3 rows measured, 2 to choose" in suggest(rows, *flags, "--categorical", header[1] or "(column 2)")


def test_both_decimal_marks_are_offered_if_nothing_shows_one(suggest, save):
    path = save(table(x=[1, 5, 3], **{"yield": ["1.200", "12.500", ""]}), separator=";")
    offers = OFFER.findall(suggest(path, status=2))
    assert offers == ["--decimal point", "--decimal comma"]
    assert all("2 rows measured, 1 to choose" in suggest(path, *offer.split()) for offer in offers)


def test_a_first_round_in_which_every_result_is_pending(measured_rows, suggest):
    rows = with_results(measured_rows, lambda y: "noch offen")
    assert "--unmeasured" in suggest(rows, status=2).splitlines()[-1]
    assert "0 rows measured, 24 to choose" in suggest(rows, "--unmeasured", "noch offen")


def test_a_result_that_stands_for_none_is_still_a_setting(read):
    problem = read(table(x=[0, 5, 3], y=[2, 1, 0]), ["y"], unmeasured=["0"])
    assert problem.pool.tolist() == [2]
    assert problem.x.argmin() == 0


@pytest.mark.parametrize(("word", "cell"), [("PENDING", "pending"), ("-999", "-999.0"), ("0", "0%")])
def test_words_for_no_result_may_outnumber_the_results(read, word, cell):
    problem = read(table(x=[1, 5, 3, 9, 2, 7], y=["5%", "5%", *[cell] * 4]), ["y"], unmeasured=[word])
    assert problem.results[problem.measured, 0].tolist() == [5, 5]
    assert len(problem.pool) == 4


def test_a_mark_taken_for_thousands_is_reported(suggest, read, save):
    path = save(table(x=["0.5", "2.25", "1.5"], **{"yield": ["1,200", "950", ""]}), separator="\t")
    assert "'1,200' read as 1200 (--decimal" in suggest(path)
    assert read(path, decimal=",", categorical=["x"]).results[0, 0] == 1.2


def test_remedies_for_two_files_and_two_sheets(measured_rows, suggest, save, tmp_path):
    done = save(measured_rows[:15], "results.csv")
    renamed = save([["sample", "temp", "conc", "solvent"], *(row[:4] for row in measured_rows[15:])], "renamed.csv")
    offer = OFFER.search(suggest(done, "--candidates", renamed, status=2).splitlines()[-1])[0]
    assert ORDINARY in suggest(done, "--candidates", renamed, *shlex.split(offer))

    clashing = save([measured_rows[0], *([f"{i:03}", *row[1:]] for i, row in enumerate(measured_rows[15:]))])
    offer = OFFER.search(suggest(done, "--candidates", clashing, "--id", "sample", status=2).splitlines()[-1])[0]
    assert ORDINARY in suggest(done, "--candidates", clashing, *shlex.split(offer))

    cells = typed(measured_rows)
    book = workbook(tmp_path / "t.xlsx", May=cells[:15], June=[cells[0], *cells[15:]])
    assert "--sheet" in suggest(book, status=2)
    assert "second --sheet" in suggest(book, "--sheet", "May", "--candidates", book, "--sheet", "May", status=2)
    assert ORDINARY in suggest(book, "--sheet", "May", "--candidates", book, "--sheet", "June")


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "вода"), ("shift_jis", "水、表"), ("utf-16-le", "Öl")])
def test_encoding_settles_what_is_not_utf_8(measured_rows, suggest, save, encoding, word):
    path = save([[cell.replace("éthanol", word) for cell in row] for row in measured_rows], encoding=encoding)
    assert re.search(f"--encoding, such as .*{encoding}", suggest(path, status=None))
    printed = suggest(path, "--encoding", encoding)
    assert f"'{word}'" in printed
    assert "Warning" not in printed


def test_one_foreign_byte_in_utf_8_is_refused_with_its_line(measured_rows, suggest, save):
    path = save(measured_rows)
    path.write_bytes(path.read_bytes() + b"024,55,1.5,\xd6l,\n")
    assert re.search("'Ã©thanol'.*--encoding", suggest(path))
    assert "not utf-8 in line 26" in suggest(path, "--encoding", "utf-8", status=2)


def test_the_output_comes_back_beside_candidates_in_a_named_encoding(measured_rows, suggest, save, tmp_path):
    path = save([[cell.replace("éthanol", "вода") for cell in row] for row in measured_rows], encoding="cp1251")
    suggest(path, "--encoding", "cp1251", "-o", tmp_path / "next.csv")
    printed = suggest(tmp_path / "next.csv", "--candidates", path, "--encoding", "cp1251")
    assert "14 rows measured, 8 to choose" in printed
