"""A conclusion says what its source says, its verdict can fail, and its cause has been shown."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tfal.experiments.report.conclusions import NO_CAUSE
from tfal.reproduce import claims, items, report
from tfal.reproduce.conclusions import Conclusion, named_claim
from tfal.reproduce.records import RunRecord

CONCLUSIONS = [each for source in report.SOURCES.values() for each in source]
# These columns say what a row is about. All other numbers are measurements.
SETTINGS = {
    "seed", "labels", "epoch", "round", "step", "picks", "pool", "batch_size", "n_draws", "noise_variance",
    "fine_tune_epochs", "row", "count", "u", "v", "phi", "theta", "psi", "hypotheses",
}  # fmt: skip
SWAPS = {
    "fig-6.2": ("fast_batch_gpa", "batch_gpa"),
    "fig-6.6": ("gpa", "variance"),
    "fig-6.9": ("gpa", "random"),
    "fig-6.14": ("gradient_norm", "random"),
    "table-6.5": ("gpa", "random"),
    "table-6.6": ("gpa", "random"),
    "table-6.7": ("gpa", "random"),
    "balance-example": ("balance", "bald"),
    "balance-b": ("balance", "bald"),
    "balance-c": ("balance", "bald"),
}
# The words by which a conclusion names a sampler, and the names that its lines may have in a table.
NAMES = {
    r"random (selection|sampling)|other methods": {"random"},
    r"Variance Sampler|other methods": {"variance"},
    r"other methods": {"infogain"},
    r"\bGPA": {"gpa", "fast_gpa"},
    r"(?<!Fast )Batch GPA": {"batch_gpa"},
    r"Fast Batch GPA": {"fast_batch_gpa"},
    r"Gaussian [pP]rocess": {"gaussian_process"},
    r"[Tt]he gradient norm": {"gradient_norm"},
    r"BALanCe": {"balance"},
    r"\bBALD": {"bald"},
    r"BatchBALD": {"batchbald"},
}
TEXTS = {"thesis": "thesis.txt", "poster": "balance-poster.txt"}


def judged(conclusion, change):
    records = [RunRecord.read(items.catalogue()[name]) for name in conclusion.items]
    return conclusion.verdict({each.item.name: list(each.item.claims(change(each.table))) for each in records})


def constant(table, value):
    measured = table.select_dtypes("number").columns.difference(SETTINGS)
    return table.assign(**{name: table[name].where(table[name].isna(), value) for name in measured})


def named(conclusion):
    return conclusion.rests_on[0]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("conclusion", CONCLUSIONS, ids=named)
def test_no_constant_reproduces_a_conclusion(conclusion):
    verdicts = {judged(conclusion, lambda table, v=value: constant(table, v)) for value in (0.003, 0.6, 1.0)}
    assert verdicts <= {"differs", "inconclusive", "not run"}


@pytest.mark.parametrize("conclusion", [each for each in CONCLUSIONS if each.items[0] in SWAPS], ids=named)
def test_swapped_samplers_do_not_reproduce_a_conclusion(conclusion):
    one, other = SWAPS[conclusion.items[0]]

    def swapped(table):
        if "batch_size" in table:  # Only lines with the same batch size can trade places.
            return table.assign(sampler=table["sampler"].mask(table["batch_size"] == 25, swap(table["sampler"])))
        return table.assign(sampler=swap(table["sampler"]))

    def swap(names):
        return names.replace({one: other, other: one})

    assert judged(conclusion, swapped) != "reproduced"


@pytest.mark.parametrize("name", ["table-6.2", "table-6.3", "table-6.4"])
def test_a_correlation_of_one_passes_no_cell(name):
    record = RunRecord.read(items.catalogue()[name])
    cells = [c for c in record.item.claims(constant(record.table, 1.0)) if c.text.startswith("Correlation at")]
    assert {cell.verdict for cell in cells} == {"differs"}


@pytest.mark.parametrize("conclusion", CONCLUSIONS, ids=named)
def test_a_conclusion_names_a_cause_exactly_if_it_is_not_reproduced(conclusion):
    assert bool(conclusion.cause) == (judged(conclusion, lambda table: table) != "reproduced")


def quotations(conclusion):
    return re.findall("“(.+?)”", conclusion.text)


def test_every_conclusion_quotes_its_source():
    assert [each.text for each in CONCLUSIONS if not quotations(each)] == []


@pytest.mark.parametrize("source", TEXTS)
def test_the_quotations_are_in_the_source(source):
    path = Path(os.environ.get("TFAL_DATA", ""), "..", "sources", TEXTS[source])
    if not path.exists():
        pytest.skip(f"needs the text of the {source}, as sources/{TEXTS[source]} beside TFAL_DATA")
    words = " ".join(path.read_text(encoding="utf-8").replace("*", "").lower().split())
    assert [
        quoted for each in report.SOURCES[source] for quoted in quotations(each) if quoted.lower() not in words
    ] == []


def paired_samplers(conclusion):
    """The samplers that one of its claims compares with another, seed by seed.

    Such a claim answers a change in one seed of either sampler by a change in that seed's value alone.
    """
    moved_by = {reference: set() for reference in conclusion.rests_on}
    for name in conclusion.items:
        record = RunRecord.read(items.catalogue()[name])
        table, before = record.table, {name: list(record.item.claims(record.table))}
        measured = table.select_dtypes("number").columns.difference(SETTINGS)
        for sampler in table["sampler"].dropna().unique():
            changed = table.astype(dict.fromkeys(measured, float))
            changed.loc[(table["sampler"] == sampler) & (table["seed"] == 0), measured] *= 1 + 1e-6
            after = {name: list(record.item.claims(changed))}
            for reference in (each for each in moved_by if each.startswith(f"{name}: ")):
                differences = np.subtract(named_claim(after, reference).values, named_claim(before, reference).values)
                if np.flatnonzero(differences).tolist() == [0]:
                    moved_by[reference].add(sampler)
    return {sampler for samplers in moved_by.values() if len(samplers) > 1 for sampler in samplers}


def named_samplers(conclusion):
    return [names for words, names in NAMES.items() if re.search(words, conclusion.text)]


def unpaired(conclusion):
    paired = paired_samplers(conclusion)
    return [names for names in named_samplers(conclusion) if not names & paired]


@pytest.mark.parametrize("conclusion", [each for each in CONCLUSIONS if len(named_samplers(each)) > 1], ids=named)
def test_each_sampler_of_a_comparison_has_a_paired_claim(conclusion):
    assert unpaired(conclusion) == []


def test_a_comparison_that_drops_two_samplers_is_noticed():
    (whole,) = [each for each in CONCLUSIONS if "other methods" in each.text]
    fewer = [each for each in whole.rests_on if not re.search("Final RMSE of (variance|infogain)", each)]
    assert unpaired(replace(whole, rests_on=fewer)) == [{"variance"}, {"infogain"}]


@pytest.mark.parametrize("conclusion", CONCLUSIONS, ids=named)
def test_a_conclusion_that_differs_has_its_cause_shown_by_an_ablation_or_says_that_it_has_none(conclusion):
    if judged(conclusion, lambda table: table) == "differs":
        assert bool(conclusion.shown_by) != conclusion.cause.startswith(NO_CAUSE)
    for name in re.findall(r"ablation-[\w.-]*\w", conclusion.cause):
        assert RunRecord.read(items.catalogue()[name]), f"{name} is cited, but has no stored result"
    if conclusion.shown_by:
        evidence = replace(conclusion, rests_on=conclusion.shown_by)
        assert all(items.catalogue()[name].section == "ablation" and name in evidence.cause for name in evidence.items)
        assert judged(evidence, lambda table: table) == "reproduced"
        assert judged(evidence, lambda table: constant(table, 0.6)) != "reproduced"


def test_agreement_under_a_fitted_reading_is_not_reproduced():
    for name in ("table-6.1", "table-6.2", "table-6.3", "table-6.4"):
        record = RunRecord.read(items.catalogue()[name])
        assert {c.published for c in record.item.claims(record.table) if c.verdict == "reproduced"} == {"stated"}


def test_what_rests_on_a_stand_in_data_set_is_not_run():
    stand_ins = {f"balance-{panel}" for panel in "efgh"}
    resting = [each for each in CONCLUSIONS if stand_ins & set(each.items)]
    assert [judged(each, lambda table: table) for each in resting] == ["not run"] * 3


def test_a_panel_marks_our_samplers_and_judges_the_authors_estimator():
    record = RunRecord.read(items.catalogue()["balance-c"])
    table = record.table[record.table["sampler"] != "marginal_batchbald"]
    table = table.replace({"sampler": {"bald": "marginal_batchbald", "random": "margin"}})
    found = {"panel": list(record.item.claims(table))}
    assert named_claim(found, "panel: BALanCe leads margin (").published == "none"
    assert named_claim(found, "panel: The authors' estimator costs").mean > 0.03
    legend = record.item.show(table).axes[0].get_legend()
    assert "Our addition: Margin" in [entry.get_text() for entry in legend.get_texts()]


def test_a_tables_agreement_is_the_mean_absolute_gap_of_its_means():
    rng = np.random.default_rng(0)
    published, ours = rng.normal(size=6), rng.normal(size=(4, 6))
    rows = [(seed, cell, published[cell], value) for (seed, cell), value in np.ndenumerate(ours)]
    claim = claims.agreement("a table", pd.DataFrame(rows, columns=["seed", "cell", "published", "ours"]), 0.1)
    assert len(claim.values) == 4
    assert claim.mean == pytest.approx(np.abs(ours.mean(axis=0) - published).mean())


@pytest.mark.parametrize(
    ("second", "verdict"), [((1, 1.1), "reproduced"), ((-1, 1), "inconclusive"), ((-1, -1.1), "differs")]
)
def test_a_conclusion_is_as_weak_as_its_weakest_claim(second, verdict):
    found = {"fig": [claims.above("First", (1, 1.1)), claims.above("Second", second)]}
    assert Conclusion("1", "", "", "", ["fig: First", "fig: Sec"]).verdict(found) == verdict
    with pytest.raises(ValueError, match="0 claims of fig begin with 'Third'"):
        Conclusion("1", "", "", "", ["fig: Third"]).verdict(found)
