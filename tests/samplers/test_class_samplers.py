import itertools

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import entropy

from tfal import samplers
from tfal.samplers import classification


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
    monkeypatch.setattr(classification, "_CHUNK_NUMBERS", 40)
    pool, reference = probabilities(seed), probabilities(seed + 10, points=50)
    distance = (reference[:3].argmax(2) != reference[3:].argmax(2)).mean(axis=1)
    tau = distance.min()
    selection = samplers.balance(pool, 4, reference=reference, tau=tau)
    batch = []
    for index, score in zip(selection.indices, selection.scores, strict=True):
        left = [np.inf if i in batch else weight_left(pool, [*batch, i], distance > tau) for i in range(9)]
        assert (index, score) == (np.argmin(left), pytest.approx(np.log(min(left))))
        batch.append(index)


def test_balance_keeps_ranking_where_the_weight_would_underflow():
    pool = probabilities(0, draws=4, points=1500, classes=20)
    selection = samplers.balance(pool, 700, reference=pool, tau=0.0)
    assert selection.scores[-1] < -800
    assert np.all(np.diff(selection.scores) < 0)
    assert len(set(selection.indices)) == 700


def test_balance_warns_and_uses_all_pairs_when_none_is_far():
    pool = probabilities(0)
    with pytest.warns(UserWarning, match="no pair"):
        selection = samplers.balance(pool, 3, reference=pool, tau=1.0)
    assert list(selection.indices) == list(samplers.balance(pool, 3, reference=pool, tau=0.0).indices)


def test_bald_is_the_mutual_information():
    pool = probabilities(1)
    expected = entropy(pool.mean(axis=0), axis=1) - entropy(pool, axis=2).mean(axis=0)
    selection = samplers.bald(pool, 9)
    assert list(selection.indices) == list(np.argsort(-expected))
    np.testing.assert_allclose(selection.scores, expected[selection.indices])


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
