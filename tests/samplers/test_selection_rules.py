"""The other rules against their formulas, and against picks recorded from bmdal_reg.

To remake the record: ``python benchmarks/versus_bmdal.py --peer-python PATH --fixture``.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from samplers import transcriptions
from samplers.transcriptions import assert_matches, normal

from tfal import samplers
from tfal.samplers import _bait

RECORDED = json.loads(Path(__file__).with_name("bmdal_picks.json").read_text())


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: f"{case['sampler']}-{case['seed']}")
def test_same_picks_as_bmdal_reg(case):
    size = case["draws"], case["points"] + case["labelled"]
    pool, labelled = np.split(np.random.RandomState(case["seed"]).normal(size=size), [case["points"]], axis=1)
    noise = {} if case["sampler"] == "lcmd" else {"noise_variance": case["noise_variance"]}
    selection = getattr(samplers, case["sampler"])(pool, len(case["picks"]), labelled=labelled, **noise)
    assert selection.indices.tolist() == case["picks"]


@pytest.mark.parametrize("outputs", [(), (3,)])
@pytest.mark.parametrize(("draws", "labelled"), [(4, 0), (4, 70), (500, 1), (500, 40)])
def test_lcmd(outputs, draws, labelled):
    points = 1100 if not outputs else 400
    pool, known = normal(0, draws, points, *outputs), normal(1, draws, labelled, *outputs)
    assert_matches(samplers.lcmd(pool, 40, labelled=known), transcriptions.lcmd(pool, 40, known))


POOLS = {
    "smooth": lambda: normal(0, 12, 6) @ np.cos(np.outer(np.arange(6), normal(1, 3000))),
    "heavy tails": lambda: normal(0, 12, 3000) * np.exp(2 * normal(1, 3000)),
    "closer than float32 resolves": lambda: np.tile(normal(0, 12, 3), 1000) + 1e-4 * normal(1, 12, 3000),
}


@pytest.mark.parametrize("kind", POOLS)
def test_lcmds_guesses_and_screening_change_no_pick(kind):
    pool, known = np.split(POOLS[kind](), [-150], axis=1)
    assert_matches(samplers.lcmd(pool, 70, labelled=known), transcriptions.lcmd(pool, 70, known), rtol=1e-5)


@pytest.mark.parametrize("outputs", [(), (2,)])
def test_baits_wrong_guesses_change_no_pick(outputs, monkeypatch):
    monkeypatch.setattr(_bait, "_SHORTLIST", 4)
    pool, known = normal(0, 8, 40, *outputs), normal(1, 8, 2, *outputs)
    assert_matches(samplers.bait(pool, 12, labelled=known), transcriptions.bait(pool, 12, known, 0.1), rtol=1e-6)


def test_lcmd_leaves_copies_of_centres_for_last():
    distinct = normal(0, 20, 3)
    selection = samplers.lcmd(np.tile(distinct, 3), 5, labelled=distinct[:, :1])
    assert sorted(selection.indices[:2]) == [1, 2]
    assert selection.indices[2:].tolist() == [0, 3, 4]
    assert not selection.scores[2:].any()


@pytest.mark.parametrize("outputs", [(), (3,)])
@pytest.mark.parametrize(("labelled", "noise"), [(0, 0.1), (12, 0.1), (1, 1e-6)])
def test_bait_beyond_the_rank(outputs, labelled, noise):
    pool, known = normal(0, 10, 25, *outputs), normal(1, 10, labelled, *outputs)
    selection = samplers.bait(pool, 14, labelled=known, noise_variance=noise)
    assert_matches(selection, transcriptions.bait(pool, 14, known, noise), rtol=1e-4)


@pytest.mark.parametrize("outputs", [1, 3])
def test_variance(outputs):
    pool = normal(0, 300, 2500, outputs)
    scores = pool.var(0, ddof=1).mean(1)
    order = np.argsort(-scores)[:9]
    assert_matches(samplers.variance(pool, 9), (order, scores[order]))


@pytest.mark.parametrize(("outputs", "noise_shape"), [(1, (40,)), (3, (40,)), (3, (40, 3))])
def test_cold_infogain_takes_the_highest_gains(outputs, noise_shape):
    pool, noise = normal(0, 9, 40, outputs), np.exp(normal(1, *noise_shape))
    blocks = transcriptions.posterior_blocks(pool, pool[:, :0], 1)
    gain = np.linalg.slogdet(np.eye(outputs) + blocks / noise.reshape(40, -1, 1))[1] / 2
    order = np.argsort(-gain)[:9]
    assert_matches(samplers.infogain(pool, 9, noise_variance=noise, temperature=1e-7), (order, gain[order]))


def test_infogain_draws_in_proportion_to_one_plus_variance_over_noise():
    pool = np.tile([[1.0], [0.0], [-1.0]], 100_000)
    picks = samplers.infogain(pool, 2000, noise_variance=np.tile([1, 1 / 5], 50_000)).indices
    assert np.mean(picks % 2) == pytest.approx(6 / (2 + 6), abs=0.03)
