"""Stored units stay valid: a released protocol, given in full, names the same work as it did then.

formats/unit-keys-1.json holds a digest of each item's units at each scale, and the values that have changed since.
"""

import json
from pathlib import Path

import pytest

from tfal.reproduce import items
from tfal.reproduce.units import digest

RELEASED = json.loads((Path(__file__).parents[1] / "formats/unit-keys-1.json").read_text(encoding="utf-8"))
ADDED_WORK = {"simple-predictors"}


@pytest.mark.parametrize("run", RELEASED["digests"])
def test_an_items_units_are_those_of_the_release(run):
    name, scale = run.split()
    units = items.catalogue()[name].at(scale, RELEASED["values_then"].get(run, {})).units
    units = [unit for unit in units if unit.work not in ADDED_WORK]
    described = [
        [[u.work, u.values, u.seed, dict(u.columns), u.parts, u.alone] for u in last.lineage()] for last in units
    ]
    assert digest([digest(chain) for chain in described])[:16] == RELEASED["digests"][run]


@pytest.mark.parametrize(
    ("ablation", "figures"),
    [
        ("ablation-airline-training", ["fig-6.8"]),
        ("ablation-housing-rate", ["fig-6.9"]),
        ("ablation-retraining", ["table-6.2", "table-6.3", "ablation-table-6.2", "ablation-table-6.3"]),
    ],
)
def test_an_ablations_control_is_the_work_of_its_figure_and_its_other_arms_are_not(ablation, figures):
    def work(unit):
        return digest([[each.work, each.values] for each in unit.lineage()])

    original = {work(unit) for name in figures for unit in items.catalogue()[name].at("full", {}).units}
    units = items.catalogue()[ablation].at("full", {}).units
    assert {(unit.columns["arm"] == "control", work(unit) in original) for unit in units} == {
        (True, True),
        (False, False),
    }
