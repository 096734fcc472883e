"""The runs that are chains of units, or that solve for their labels, at a tiny size and in this process."""

import warnings

import numpy as np
import pandas as pd
import pytest

from tfal import samplers
from tfal.datasets import images, qm9, satellite
from tfal.reproduce import items
from tfal.reproduce.store import Store
from tfal.samplers._balance import NoFarPairWarning


def results(name, folder, **settings):
    """The last unit's rows and arrays. Each unit starts from its parent's file."""
    unit = items.catalogue()[name].at("quick", {key: str(value) for key, value in settings.items()}).units[-1]
    store = Store(folder)
    for each in unit.lineage():
        store.put(each, each.function(each.data.rows(each.seed), each.seed, each.after and store.get(each.after)))
    return pd.DataFrame(store.get(unit).rows), store.get(unit).arrays, len(list(unit.lineage()))


def test_the_adaptive_schedule_labels_lattice_states_with_the_solver(tmp_path):
    table, arrays, _ = results("table-A.1", tmp_path, labels=4, rounds=3, hidden=8, iterations=20, sequences="lattice")
    sizes = table.query("part == 'round'")["labels"].to_numpy(int)
    assert len(sizes) == 4
    assert ((sizes[1:] > sizes[:-1]) & (sizes[1:] <= 2 * sizes[:-1])).all()
    states = satellite.sample(1000, sequence="lattice")[arrays["labelled"]]
    np.testing.assert_array_equal(arrays["labels"][-3:], np.column_stack(satellite.solve(states[-3:])))
    assert list((arrays["labelled"][4:] - 4) // 10) == list(range(sizes[-1] - 4))


@pytest.mark.parametrize("sampler", ["gpa", "gpa-last-layer"])
def test_checkpoints_do_not_change_a_run_on_molecules(sampler, tmp_path):
    if not qm9.location():
        pytest.skip("needs the qm9 extra")
    small = {"labels": 20, "per_round": 10, "rounds": 2, "pool": 40, "validation": 20, "epochs": 3, "features": 4}
    small["samplers"] = sampler
    (whole, _, few), (cut, _, many) = (results("fig-6.12", tmp_path, checkpoint=n, **small) for n in (1000, 1))
    assert (few, many, list(whole["epoch"])) == (3, 9, list(range(1, 10)))
    pd.testing.assert_frame_equal(whole, cut, check_exact=True)


@pytest.mark.parametrize("sampler", ["balance", "marginal_batchbald"])
def test_checkpoints_do_not_change_a_run_on_images(sampler, tmp_path):
    if not images.location("mnist"):
        pytest.skip("needs MNIST under TFAL_DATA")
    small = {"rounds": 3, "pool": 60, "validation": 30, "reference": 30, "test": 99, "channels": "4,4", "examples": 64}
    small["samplers"] = sampler
    (whole, _, few), (cut, _, many) = (results("balance-b", tmp_path, checkpoint=n, **small) for n in (3, 1))
    assert (few, many, list(whole["labels"])) == (2, 4, [20, 30, 40, 50])
    pd.testing.assert_frame_equal(whole, cut, check_exact=True)


@pytest.mark.parametrize("far", [False, True])
def test_a_round_without_far_pairs_is_recorded_whatever_the_warning_says(far, tmp_path, monkeypatch):
    if not images.location("mnist"):
        pytest.skip("needs MNIST under TFAL_DATA")

    def balance(pool, n, **_):
        warnings.warn("no pair" if far else "other words", UserWarning if far else NoFarPairWarning, stacklevel=1)
        return samplers.random(pool, n)

    monkeypatch.setattr(samplers, "balance", balance)
    small = {"rounds": 1, "pool": 60, "validation": 30, "reference": 30, "test": 99, "channels": "4,4", "examples": 64}
    table = results("balance-b", tmp_path, samplers="balance", **small)[0]
    assert list(table["no_far_pair"]) == [0, 0 if far else 1]


def test_bald_bisects_the_hypotheses_and_balance_stops_within_sigma(tmp_path):
    bald, balance = (results("balance-example", tmp_path, hypotheses=8, samplers=s)[0] for s in ("bald", "balance"))
    assert list(bald["to_end"]) == [3] * 8
    assert list(bald["to_sigma"]) == [3, 3, 2, 2, 1, 1, 1, 1]
    # The best first query sets the three largest thresholds apart from the five that lie within σ.
    assert list(balance["to_end"]) == [2, 3, 3, 1, 1, 1, 1, 1]
