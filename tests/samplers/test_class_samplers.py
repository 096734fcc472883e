import itertools
import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import entropy

from tfal import samplers
from tfal.experiments.parts._marginal_batchbald import marginal_batchbald
from tfal.samplers import probabilities as chunking
from tfal.samplers import selection


def probabilities(seed, draws=6, points=9, classes=3):
    return softmax(2 * np.random.default_rng(seed).normal(size=(draws, points, classes)), axis=2)


def weight_left(p, batch, far):
    """The share of far pairs less the poster's batch score, summed over every labelling."""
    pairs, score = len(p) // 2, 0.0
    for labelling in itertools.product(range(p.shape[2]), repeat=len(batch)):
        likelihood = p[:, batch, labelling].prod(axis=1)
        ratio = likelihood / p[:, batch].max(axis=2).prod(axis=1)
        score += likelihood.mean() * np.mean(far * (1 - ratio[:pairs] * ratio[pairs:]))
    return far.mean() - score


@pytest.mark.parametrize("seed", range(3))
def test_balance_equals_enumeration_of_the_batch_formula(seed, monkeypatch):
    monkeypatch.setattr(chunking, "_CHUNK_NUMBERS", 40)
    pool, reference = probabilities(seed), probabilities(seed + 10, points=50)
    distance = (reference[:3].argmax(2) != reference[3:].argmax(2)).mean(axis=1)
    tau = distance.min()
    selection = samplers.balance(pool, 4, reference=reference, tau=tau)
    batch = []
    for index, score in zip(selection.indices, selection.scores, strict=True):
        left = [np.inf if i in batch else weight_left(pool, [*batch, i], distance > tau) for i in range(9)]
        assert (index, score) == (np.argmin(left), pytest.approx(np.log(min(left))))
        batch.append(index)


def algorithm_1(p, reference, tau):
    """The poster's Δ(x), line by line."""
    pairs, gains = len(p) // 2, np.zeros(p.shape[1])
    far = [np.mean(reference[k].argmax(1) != reference[pairs + k].argmax(1)) > tau for k in range(pairs)]
    for x, y, k in itertools.product(range(p.shape[1]), range(p.shape[2]), range(pairs)):
        if far[k]:
            first, second = (p[j, x, y] / p[j, x].max() for j in (k, pairs + k))
            gains[x] += p[:, x, y].mean() * (1 - first * second) / pairs
    return gains, np.mean(far)


@pytest.mark.parametrize("seed", range(3))
def test_one_pick_is_algorithm_1(seed):
    pool, reference = probabilities(seed, 10), probabilities(seed + 10, 10, points=30)
    gains, share = algorithm_1(pool, reference, 0.66)
    assert 0 < share < 1
    selection = samplers.balance(pool, 1, reference=reference, tau=0.66)
    assert (selection.indices[0], share - np.exp(selection.scores[0])) == (gains.argmax(), pytest.approx(gains.max()))
    sampled = samplers.power_balance(pool, 9, reference=reference, tau=0.66)
    np.testing.assert_allclose(sampled.scores, gains[sampled.indices])


def test_forty_picks_agree_with_exact_fractions():
    pool = probabilities(0, draws=4, points=50, classes=5)
    p = np.vectorize(Fraction, [object])(pool)
    ratios = p / p.max(axis=2, keepdims=True)
    factors = [p[:, x] @ (ratios[:2, x] * ratios[2:, x]).T for x in range(50)]
    selection, product, rest = samplers.balance(pool, 40, reference=pool, tau=0.0), Fraction(1, 8), list(range(50))
    rounded = np.vectorize(lambda value: value.limit_denominator(10**120), [object])
    for index, score in zip(selection.indices, selection.scores, strict=True):
        assert index == min(rest, key=lambda x: (product * factors[x]).sum())
        product = rounded(product * factors[index])
        rest.remove(index)
        assert score == pytest.approx(math.log(product.sum()), rel=1e-12)
    assert 1 - math.exp(selection.scores[-1]) == 1


def test_balance_keeps_ranking_where_the_weight_would_underflow():
    pool = probabilities(0, draws=4, points=800, classes=20)
    selection = samplers.balance(pool, 700, reference=pool, tau=0.0)
    assert selection.scores[-1] < -800
    assert np.all(np.diff(selection.scores) < 0)
    assert len(set(selection.indices)) == 700


def test_balance_warns_and_uses_all_pairs_when_none_is_far():
    pool = probabilities(0)
    with pytest.warns(UserWarning, match="no pair"):
        selection = samplers.balance(pool, 3, reference=pool, tau=1.0)
    assert list(selection.indices) == list(samplers.balance(pool, 3, reference=pool, tau=0.0).indices)


def test_balance_starts_afresh_once_certain_draws_leave_no_weight():
    votes = np.random.default_rng(0).integers(2, size=(6, 40))
    votes[:, :20] = 0
    selection = samplers.balance(np.eye(2)[votes], 8, reference=np.eye(2)[votes], tau=np.array(0.0))
    assert selection.scores[2] == -np.inf
    assert selection.indices.min() >= 20


@pytest.mark.parametrize("name", ["balance", "batchbald"])
def test_float32_screening_keeps_the_picks_of_float64(name, monkeypatch):
    """Copies of three points that differ by less than float32 resolves."""
    logits = np.tile(np.log(probabilities(0, points=3)), (1, 40, 1))
    pool = softmax(logits + 1e-7 * np.random.default_rng(1).normal(size=logits.shape), axis=2)
    options = {"reference": probabilities(1), "tau": 0.0} if name == "balance" else {}

    def picks(rounding):
        monkeypatch.setattr(selection, "rounding", rounding)
        return list(getattr(samplers, name)(pool, 5, **options).indices)

    screened, unscreened, careless = map(picks, (selection.rounding, lambda _: 1e9, lambda _: 0.0))
    assert screened == unscreened != careless


def test_bald_is_the_mutual_information():
    pool = probabilities(1)
    expected = entropy(pool.mean(axis=0), axis=1) - entropy(pool, axis=2).mean(axis=0)
    selection = samplers.bald(pool, 9)
    assert list(selection.indices) == list(np.argsort(-expected))
    np.testing.assert_allclose(selection.scores, expected[selection.indices])


def joint_information(p, batch):
    joint = [p[:, batch, y].prod(axis=1).mean() for y in itertools.product(range(p.shape[2]), repeat=len(batch))]
    return entropy(joint) - entropy(p[:, batch], axis=2).mean(axis=0).sum()


@pytest.mark.parametrize("seed", range(3))
def test_batchbald_is_greedy_in_the_joint_information(seed, monkeypatch):
    monkeypatch.setattr(chunking, "_CHUNK_NUMBERS", 40)
    pool = probabilities(seed)
    pool[:, 2] = np.eye(3)[[0, 1, 1, 0, 0, 1]]
    selection, batch = samplers.batchbald(pool, 4), []
    for index, score in zip(selection.indices, selection.scores, strict=True):
        values = [-np.inf if i in batch else joint_information(pool, [*batch, i]) for i in range(9)]
        assert (index, score) == (np.argmax(values), pytest.approx(max(values)))
        batch.append(index)


@pytest.mark.parametrize("case", json.loads(Path(__file__).with_name("redux_picks.json").read_text()))
def test_batchbald_has_the_recorded_picks_and_scores_of_batchbald_redux(case):
    pool = softmax(2 * np.random.RandomState(case["seed"]).normal(size=case["shape"]), axis=2)
    selection = samplers.batchbald(pool, len(case["picks"]))
    assert list(selection.indices) == case["picks"]
    np.testing.assert_allclose(selection.scores, case["scores"], rtol=1e-9)


def test_sampled_labellings_come_from_the_joint_distribution():
    """On copies of one point, labels drawn from their own marginals would give far too much."""
    pool = np.repeat(probabilities(3, 10, 1, 4), 7, axis=1)
    exact = samplers.batchbald(pool, 7).scores[-1]
    sampled = [samplers.batchbald(pool, 7, labellings=1000, seed=seed).scores[-1] for seed in range(8)]
    assert len(set(sampled)) == 8
    assert np.mean(sampled) == pytest.approx(exact, abs=0.05)


def test_the_authors_estimator_takes_its_expectation_over_independent_labels():
    pool = np.repeat(probabilities(3, 10, 1, 4), 5, axis=1)
    p, expected = pool[:, 0], 0.0
    for y in map(list, itertools.product(range(4), repeat=4)):
        joint = (p[:, y].prod(axis=1, keepdims=True) * p).mean(axis=0)
        expected -= p.mean(axis=0)[y].prod() * (joint / joint.sum() * np.log(joint)).sum()
    expected -= 5 * entropy(p, axis=1).mean()
    biased, exact = marginal_batchbald(pool, 5, seed=0, labellings=50_000).scores, samplers.batchbald(pool, 5).scores
    np.testing.assert_allclose(biased[:2], exact[:2])
    assert biased[-1] == pytest.approx(expected, abs=0.03)
    assert expected > exact[-1] + 0.3


def test_power_sampling_is_in_proportion_to_the_score():
    scores = np.array([0.1, 0.0, 0.3, 0.6])
    firsts = [chunking.in_proportion(scores, 2, seed).indices[0] for seed in range(2000)]
    np.testing.assert_allclose(np.bincount(firsts) / 2000, scores, atol=0.03)
    pool = probabilities(1)
    sampled, ranked = samplers.power_bald(pool, 9, seed=1), samplers.bald(pool, 9)
    assert dict(zip(sampled.indices, sampled.scores, strict=True)) == dict(
        zip(ranked.indices, ranked.scores, strict=True)
    )
    assert list(sampled.indices) != list(ranked.indices)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"pool": np.log(probabilities(0))}, "not logits"),
        ({"pool": probabilities(0)[..., 0]}, "classes"),
        ({"n": 10}, "10.*9"),
        ({"reference": probabilities(0, classes=4)}, "does not match"),
        ({"pool": probabilities(0, 5), "reference": probabilities(0, 5)}, "even"),
        ({"tau": np.nan}, "tau"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        samplers.balance(**{"pool": probabilities(0), "n": 2, "reference": probabilities(1), "tau": 0.1} | change)
