import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tfal import samplers
from tfal.samplers import _herding

RNG = np.random.default_rng(0)
POOL, FEATURES, LABELLED = RNG.dirichlet(np.ones(3), (2, 120)), RNG.normal(size=(120, 3)), RNG.normal(size=(7, 3))


def transcription(pool, n, features, labelled):
    likeliest = np.sort(pool.mean(axis=0), axis=1)
    uncertainty = 1 - (likeliest[:, -1] - likeliest[:, -2])
    width = np.median(cdist(features, labelled if len(labelled) else [features.mean(axis=0)]).min(axis=1))

    def coverage(centres):
        kernel = np.exp(-cdist(features, centres, "sqeuclidean") / width**2)
        return np.mean(uncertainty * kernel.max(axis=1, initial=0))

    picks, scores = [], []
    for _ in range(n):
        centres = np.vstack([labelled, features[picks]])
        gains = [coverage(np.vstack([centres, x])) - coverage(centres) for x in features]
        picks.append(int(np.argmax(gains)))
        scores.append(max(gains))
    return picks, scores


@pytest.mark.parametrize("labelled", [LABELLED, LABELLED[:0]])
def test_lazy_selection_makes_the_greedy_picks(labelled):
    found = samplers.herding(POOL, 25, features=FEATURES, labelled_features=labelled)
    picks, scores = transcription(POOL, 25, FEATURES, labelled)
    assert found.indices.tolist() == picks
    np.testing.assert_allclose(found.scores, scores, rtol=1e-6)


def test_a_sample_of_witnesses_depends_on_neither_order_nor_unit(monkeypatch):
    monkeypatch.setattr(_herding, "WITNESSES", 50)
    order = RNG.permutation(120)
    plain = samplers.herding(POOL, 8, features=FEATURES, labelled_features=LABELLED)
    moved = samplers.herding(
        POOL[:, order], 8, features=1e3 * FEATURES[order] + 1e6, labelled_features=1e3 * LABELLED + 1e6
    )
    np.testing.assert_array_equal(order[moved.indices], plain.indices)


def test_a_model_that_is_sure_of_everything_gets_a_pick_in_each_cluster():
    features = np.repeat(np.eye(4) * 10, 20, axis=0) + RNG.normal(0, 0.1, (80, 4))
    picks = samplers.herding(np.tile([1.0, 0.0], (1, 80, 1)), 4, features=features).indices
    assert sorted(picks // 20) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"features": FEATURES[1:]}, "120 points"),
        ({"features": FEATURES * np.nan}, "features has a missing"),
        ({"features": FEATURES, "labelled_features": LABELLED[:, :2]}, "labelled_features has the shape"),
    ],
)
def test_bad_features_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        samplers.herding(POOL, 2, **options)
