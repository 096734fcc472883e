import collections

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfal import ActiveLearner, samplers, simulation
from tfal._internal import draws, rules
from tfal._internal.sampler_table import SAMPLERS
from tfal.models import BNN, DropoutClassifier, DropoutNet


class Recorder:
    """A model of any inputs, which remembers what it was trained on."""

    task, target_scale = "regression", 1.0

    def __init__(self):
        self.fits = []

    def fit(self, x, y, **options):
        self.fits.append((list(x), list(y), options))

    def draws(self, x, n_draws, seed=0):
        return np.random.default_rng(seed).normal(size=(n_draws, 1)) * [float(row) for row in x]


def learner_of(size=10, sampler="variance", labelled=2, **options):
    learner = ActiveLearner(Recorder(), [str(i) for i in range(size)], sampler, **options)
    learner.tell(range(labelled), np.arange(labelled, dtype=float))
    return learner


def trained(x, y, sampler=None, model=None, **options):
    learner = ActiveLearner(model or BNN((12, 12)), x, sampler, fit_options={"epochs": 5}, **options)
    learner.tell(range(20), y[:20])
    return learner


def test_positions_refer_to_the_pool_as_first_given():
    learner = learner_of(fit_options={"epochs": 3})
    batches = [list(rows) for rows in simulation.rounds(learner, np.arange(10.0), [2, 2, 2])]
    assert batches == [[0, 1], [9, 8], [7, 6], [5, 4]]
    x, y, options = learner.model.fits[-1]
    assert (list(map(float, x)), options) == (y, {"epochs": 3})


def test_training_happens_only_when_labels_changed():
    learner = learner_of()
    learner.ask(1), learner.ask(1), learner.fit()
    assert len(learner.model.fits) == 1
    learner.tell(4, 4.0)
    learner.ask(1)
    learner.tell([5], [5.0], trained=True)
    learner.fit()
    assert len(learner.model.fits) == 2


def test_pending_rows_wait_and_count_as_labelled_inputs():
    seen = []

    def last(model, x_candidates, x_labelled, n, seed):
        seen.append((x_labelled, seed))
        return samplers.Selection([len(x_candidates) - 1], [0.5])

    learner = learner_of(sampler=last)
    assert [learner.ask(1).indices[0], learner.ask(1).indices[0]] == [9, 8]
    assert seen[1][0] == ["0", "1", "9"]
    assert seen[0][1] != seen[1][1]
    learner.release([9])
    assert learner.ask(1).indices[0] == 9
    assert learner.ask(1, among=[3, 0, 2, 9]).indices[0] == 3


def test_the_pool_ends_with_a_short_batch_and_then_a_message():
    learner = learner_of(7, "random", labelled=0)
    assert len(learner.ask(5)) == 5
    with pytest.warns(UserWarning, match="5 rows were asked for, but 2 of 7"):
        assert len(learner.ask(5)) == 2
    with pytest.raises(ValueError, match="5 rows were asked for, but 0 of 7"):
        learner.ask(5)


@pytest.mark.parametrize("labelled", [0, 1])
def test_the_first_batch_is_random_and_says_so(labelled):
    learner = learner_of(labelled=labelled)
    with pytest.warns(UserWarning, match="at random"):
        assert len(set(learner.ask(4).indices)) == 4
    assert not learner.model.fits


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda learner: learner.ask(11), "11 rows.*8 of 10"),
        (lambda learner: learner.ask(0), "n must"),
        (lambda learner: learner.ask(1, among=np.ones(10, bool)), "flatnonzero"),
        (lambda learner: learner.tell([3, 10], [1.0, 2.0]), "position 10"),
        (lambda learner: learner.tell([-1], [1.0]), "position -1"),
        (lambda learner: learner.tell([3, 3], [1.0, 2.0]), "more than once"),
        (lambda learner: learner.tell([3, 4], [1.0]), "2 rows but 1 labels"),
        (lambda learner: learner.tell([3, 4], [1.0, np.nan]), "missing"),
        (lambda learner: learner.tell([3, 4], [1.0, None]), "missing"),
        (lambda learner: learner.tell([3], [[1.0, 2.0]]), "shape"),
        (lambda learner: learner.tell([3], ["text"]), "all text or all numbers"),
        (lambda learner: learner.tell([3, 1], [1.0, 2.0]), "row 1 already has a label"),
        (lambda learner: learner.release([3]), "not pending"),
    ],
)
def test_a_refused_call_names_its_cause_and_changes_nothing(call, cause):
    learner = learner_of()
    with pytest.raises(ValueError, match=cause):
        call(learner)
    assert (list(learner.labelled), list(learner.labels), list(learner.pending)) == ([0, 1], [0, 1], [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"sampler": "gap"}, "unknown sampler"),
        ({"sampler": "bald"}, "does not suit regression"),
        ({"sampler": "infogain", "model": DropoutNet()}, "noise_variance"),
        ({"sampler": "lcmd", "sampler_options": {"batch_size": 2}}, "no option 'batch_size'"),
        ({"sampler": "gpa", "sampler_options": {"noise_variance": 0}}, "noise_variance"),
        ({"model": object()}, "KerasModel"),
        ({"x_pool": pd.DataFrame({"a": [1, 2], "b": [3, np.nan]})}, "row 1, column 'b'"),
    ],
)
def test_a_bad_setup_is_refused_at_once(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ActiveLearner(**{"model": BNN(), "x_pool": np.ones((3, 2))} | arguments)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.permutations(range(8)), st.integers(1, 7))
def test_the_order_of_telling_does_not_matter(order, cut):
    learner = learner_of(labelled=0)
    for rows in (order[:cut], order[cut:]):
        learner.tell(rows, np.multiply(rows, 10))
    learner.tell([3], [-1], replace=True)
    assert list(learner.labels) == [0, 10, 20, -1, 40, 50, 60, 70]


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("sampler", rules.names("regression"))
def test_picks_depend_on_neither_units_nor_the_kind_of_table(sampler, outputs, xy):
    x, y = xy
    y, unit = (y, 1e4) if outputs == 1 else (np.c_[y, x[:, 2]], [1e4, 1e-3])
    frame = pd.DataFrame(x * 50, index=np.arange(120)[::-1])
    assert list(trained(x, y, sampler).ask(6).indices) == list(trained(frame, y * unit + 7, sampler).ask(6).indices)


@pytest.mark.parametrize("kernel", ["sampled", "exact", "gradient"])
def test_a_large_pool_is_drawn_in_blocks_with_progress(kernel, xy, monkeypatch, capsys):
    expected = trained(*xy, "gpa", sampler_options={"kernel": kernel}).ask(6)
    monkeypatch.setattr(draws, "_BLOCK_ROWS", 7)
    found = trained(*xy, "gpa", sampler_options={"kernel": kernel, "progress": True}).ask(6)
    assert list(found.indices) == list(expected.indices)
    assert "selecting: 100%" in capsys.readouterr().err


def test_gpa_through_the_learner_is_gpa_on_the_scaled_draws(xy):
    x, y = xy
    learner = trained(x, y * 30, "gpa", sampler_options={"kernel": "exact", "noise_variance": 0.02})
    found = learner.ask(8)
    draws = learner.model.exact_draws(x) / np.std(y[:20] * 30)
    expected = samplers.fast_gpa(draws[:, 20:], 8, labelled=draws[:, :20], noise_variance=0.02)
    assert list(found.indices) == list(expected.indices + 20)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-4)


@pytest.mark.parametrize("sampler", [name for name, row in SAMPLERS.items() if "condition" in row.options])
def test_without_conditioning_the_labelled_rows_have_no_bearing(sampler):
    scores = []
    for labelled in ([0, 1], [2, 3]):
        learner = learner_of(sampler=sampler, labelled=0, sampler_options={"condition": False})
        learner.tell(labelled, [0.0, 1.0])
        scores.append(learner.ask(2, among=range(4, 10)).scores)
    np.testing.assert_array_equal(*scores)


def test_a_stopping_rule_shortens_the_batch(xy):
    learner = trained(*xy, "gpa", sampler_options={"stop_at_quantile": 0.9})
    assert 0 < len(learner.ask(90)) == len(learner.pending) < 90


@pytest.mark.parametrize("sampler", rules.names("classification"))
def test_classification(sampler, xy):
    x, y = xy
    learner = trained(x, np.where(y > 0, "a", "b"), sampler, DropoutClassifier(["a", "b", "c"], (12, 12)))
    assert len(set(learner.ask(5).indices) - set(range(20))) == 5


def test_labels_to_reach():
    labels, errors = [10, 20, 30], [4.0, 2.0, 3.0]
    assert [simulation.labels_to_reach(labels, errors, target) for target in (5, 2.5, 1)] == [
        10,
        17.5,
        np.inf,
    ]


def test_correcting_a_mistyped_label_repairs_the_scale(xy):
    x, y = xy
    learner = trained(x, y)
    learner.tell(range(20, 60), [1e4, *y[21:60]])
    learner.fit()
    learner.tell(20, y[20], replace=True)
    learner.fit()
    assert learner.model.target_scale == pytest.approx(y[:60].std())


Result = collections.namedtuple("Result", ["purity", "gain"])
SWAPPED = pd.DataFrame({"purity": [200, 300], "gain": [2.0, 3.0]}, index=[7, 8])


@pytest.mark.parametrize(
    "y",
    [
        SWAPPED,
        SWAPPED.to_dict("list"),
        SWAPPED.to_dict("series"),
        SWAPPED.to_dict("records"),
        SWAPPED.to_records(index=False),
        [SWAPPED.iloc[0], SWAPPED.iloc[1, ::-1]],
        list(SWAPPED.itertuples(index=False)),
    ],
)
def test_the_labels_of_several_rows_are_matched_by_name(y):
    learner = learner_of(labelled=0)
    learner.tell(0, pd.Series({"gain": 1.0, "purity": 100.0}))
    learner.tell([1, 2], y)
    assert (learner.target_names, learner.labels.tolist()) == (["gain", "purity"], [[1, 100], [2, 200], [3, 300]])


@pytest.mark.parametrize(
    "y", [SWAPPED.iloc[0], SWAPPED.astype(object).iloc[0], SWAPPED[:1], {"purity": 200, "gain": 2}, Result(200, 2)]
)
def test_the_labels_of_one_row_are_matched_by_name(y):
    learner = learner_of(labelled=0)
    learner.tell([0], pd.DataFrame({"gain": [1.0], "purity": [100.0]}))
    learner.tell(1, y)
    assert (learner.labels.tolist(), learner.labels.dtype) == ([[1, 100], [2, 200]], float)
    with pytest.raises(ValueError, match=r"\['cost', 'gain'\], but earlier labels had \['gain', 'purity'\]"):
        learner.tell(2, {"cost": 1.0, "gain": 2.0})


@pytest.mark.parametrize(
    "row",
    [
        pd.Series({"base": "KOH", "heat": 80}),
        {"base": "KOH", "heat": 80},
        {"base": ["KOH"], "heat": [80]},
        [{"base": "KOH", "heat": 80}],
        [pd.Series({"base": "KOH", "heat": 80})],
        [[80, "KOH"]],
    ],
)
def test_a_data_frame_is_extended_by_one_row_in_any_form(row):
    learner = ActiveLearner(Recorder(), pd.DataFrame({"heat": [60.0], "base": pd.Categorical(["NaOH"])}))
    assert learner.extend(row).tolist() == [1]
    assert learner.x_pool.to_dict("list") == {"heat": [60, 80], "base": ["NaOH", "KOH"]}
    assert learner.x_pool.dtypes.map(str).tolist() == ["float64", "category"]
    for wrong in (pd.Series({"heat": 1, "acid": 2}), {"heat": 1}, [1, 2]):
        with pytest.raises(ValueError, match="x_new has"):
            learner.extend(wrong)


@pytest.mark.parametrize(
    ("pool", "new", "expected"),
    [
        (np.zeros((1, 2)), pd.Series({"a": 1, "b": 2}), [[0, 0], [1, 2]]),
        ([[0, 0]], pd.DataFrame({"a": [1], "b": [2]}), [[0, 0], [1, 2]]),
        ([{"a": 0}], {"a": 1}, [{"a": 0}, {"a": 1}]),
        (["text"], pd.Series(["more", "text"]), ["text", "more", "text"]),
        (pd.Series(["text"]), ["more"], ["text", "more"]),
        (pd.DataFrame({"a": [0]}), pd.Series([1, 2]), [[0], [1], [2]]),
    ],
)
def test_other_pools_are_extended_by_rows_that_carry_names(pool, new, expected):
    (learner := ActiveLearner(Recorder(), pool)).extend(new)
    assert np.asarray(learner.x_pool).tolist() == expected


def test_an_option_of_another_sampler_names_that_sampler():
    with pytest.raises(ValueError, match="""'herding' has no option 'tau'.*pass sampler="balance" or"""):
        ActiveLearner(DropoutClassifier(2), np.eye(4), sampler_options={"tau": 0.1})


def test_optional_members_are_found_behind_a_wrapper():
    class Wrapper:
        def __getattr__(self, name):
            return getattr(inner, name)

    inner = DropoutClassifier(2)
    learner = ActiveLearner(Wrapper(), np.eye(4))
    assert learner.sampler.name == "herding"
    assert "inputs_scale" in inner.get_state()
    with pytest.raises(ValueError, match="none of the classes"):
        learner.tell([0], [2])
