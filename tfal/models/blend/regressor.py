"""The default regressor: Gaussian processes, extra trees and a network, weighted by their held-out errors."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.optimize

from tfal._internal.checks import draw_generator
from tfal._internal.messages import several
from tfal.models.blend import smooth_network
from tfal.models.blend.forest import Forest
from tfal.models.blend.output import EVEN, FLEXIBLE, LOGARITHMIC, MEMBERS, NETWORK, TREES, Logarithm, Output
from tfal.models.blend.smooth_network import SmoothNet
from tfal.models.process.posterior import Prior, Process, Settings
from tfal.models.scaling import Array
from tfal.models.table_model import TableModel

MANY_SETTINGS = 200
"""From this many distinct labelled rows on, the network takes the place of the even process."""
PROCESS_SETTINGS = 2000
"""The processes see at most this many of them, so that the cost stays linear."""
_FOLDS = 5
_TREE_COUNT, _TREES_PER_FOLD = 60, 8
_PRIOR_ROWS, _LEAST_SHARE = 200, 0.03
_OPTIMISM = 20
"""The variance is multiplied by 1 + this / settings, since errors on a few labels understate it."""
_DRAW_TOLERANCE = 0.03
"""With many settings, draws are made in float32 if that errs by less than this share of their spread."""
_DRAWN_ROWS = 2048


class _Members(NamedTuple):
    """The members that are rebuilt from the state. The network's weights are stored in it."""

    outputs: list[Output]
    forest: Forest


class Blend(TableModel[_Members]):
    """A weighted mean of several predictors, each weighted by its error on held-out labels.

    Inputs are an array ``[points, features]`` or a DataFrame. They may have text columns and gaps, and far-out
    values are drawn in. Labels are ``[points]`` or ``[points, outputs]``. docs/defaults.md describes the members.

    Args:
        as_given: columns of numbers that are neither drawn in nor taken by their logarithm.
        bounds: the target's possible range ``(low, high)``, or one for each output, with None for an open end.
            Predictions stay within it. Draws do not, so that they can still rank rows near an end.
    """

    def __init__(self, seed: int = 0, *, as_given: Collection[str] = (), bounds: Sequence[Any] | None = None) -> None:
        super().__init__(
            seed, as_given=several(as_given), bounds=None if bounds is None else np.array(bounds, object).tolist()
        )
        self._limits()

    @property
    def shares(self) -> dict[str, Any]:
        """Each member's weight: a number, or ``[outputs]``."""
        shares = [shares for _, shares, _ in self._outputs()]
        return dict(zip(MEMBERS, self._shaped(shares), strict=True))

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> Array:
        """``[n_draws, points]`` or ``[n_draws, points, outputs]``. One seed gives the same functions on any ``x``.

        A draw is the prediction, plus the processes' own deviations, plus a random mix of the members' differences.
        """
        (count, rng), inputs = draw_generator(n_draws, seed), self._inputs(x)
        tolerance = _DRAW_TOLERANCE if len(self._settings()[0]) >= MANY_SETTINGS else 0
        drawn = [output.functions(shares, factor, count, rng, tolerance) for output, shares, factor in self._outputs()]
        u, means = self.encoding.in_unit_cube(inputs), self._tree_and_network_means(inputs, precise=False)
        draws = np.empty((len(drawn), count, len(u)))
        for rows in (slice(start, start + _DRAWN_ROWS) for start in range(0, len(u), _DRAWN_ROWS)):
            for output, functions in enumerate(drawn):
                draws[output, :, rows] = functions(u[rows], means[output, :, rows])
        return self._shaped(list(draws))

    def noise_variance(self, x: Any) -> Array:
        """The variance of the observation noise, shaped as ``predict`` is. It is the same at every row."""
        noises = [factor * output.noise_variance(shares) for output, shares, factor in self._outputs()]
        return self._shaped([np.full(len(self._inputs(x)), noise) for noise in noises])

    def _limits(self) -> Array:
        """The lower and the upper bounds, ``[2, outputs or 1]``."""
        given = np.array(self._config["bounds"] or (None, None), float, ndmin=2)
        limits = np.where(np.isnan(given), [-np.inf, np.inf], given) if given.shape[1:] == (2,) else None
        if limits is None or (limits[:, 0] >= limits[:, 1]).any():
            raise ValueError(
                f"bounds must be (low, high), or one such pair for each output, not {self._config['bounds']}"
            )
        return limits.T

    def _outputs(self) -> list[tuple[Output, Array, float]]:
        """For each output its processes, the members' shares, and the factor that calibrates its variance."""
        return list(zip(self._fitted.outputs, self._state["shares"], self._state["factors"], strict=True))

    def _mean(self, inputs: Array) -> Array:
        return self._within_bounds(np.einsum("om,omp->op", self._state["shares"], self._member_means(inputs)))

    def _mean_and_variance(self, inputs: Array) -> tuple[Array, Array]:
        u, means = self.encoding.in_unit_cube(inputs), self._member_means(inputs)
        mean = np.einsum("om,omp->op", self._state["shares"], means)
        variances = [
            factor * (shares @ offsets**2 + output.variance(shares, u))
            for (output, shares, factor), offsets in zip(self._outputs(), means - mean[:, None], strict=True)
        ]
        return self._within_bounds(mean), self._shaped(variances)

    def _within_bounds(self, mean: Array) -> Array:
        return self._shaped(list(np.clip(mean.T, *self._limits()).T))

    def _member_means(self, inputs: Array) -> Array:
        """The predictions ``[outputs, members, points]`` of the members that count."""
        u, means = self.encoding.in_unit_cube(inputs), self._tree_and_network_means(inputs)
        for output, member in np.argwhere(self._state["shares"][:, :TREES]):
            means[output, member] = self._fitted.outputs[output].mean(member, u)
        return means

    def _tree_and_network_means(self, inputs: Array, *, precise: bool = True) -> Array:
        """``[outputs, members, points]``, with zeros for the processes. ``precise`` runs the network in float64."""
        forest, shares = self._fitted.forest, self._state["shares"]
        means = np.zeros((*shares.shape, len(inputs)))
        if shares[:, TREES].any():
            means[:, TREES] = forest.predict(inputs).T
        if shares[:, NETWORK].any():
            network = self._restored(SmoothNet(self._config["seed"]))
            means[:, NETWORK] = (network.precise if precise else network.predict)(self._for_network(inputs)).T
        return means

    def _process_problems(self) -> list[dict[int, tuple[Prior, Settings]]]:
        """For each output, the prior and the labels of each process, in the order of the stored parameters."""
        (distinct, setting), encoding = self._settings(), self.encoding
        u, columns = encoding.in_unit_cube(distinct), (encoding.groups, encoding.numeric)
        flexible = Prior(*columns, warp=True, trend=True)
        even = Prior(*columns, length_spread=0.2, trend=True, noise=(-3.0, 1.5))
        problems = []
        for y in self._label_columns():
            plain = Settings.of(u, y, setting).first(PROCESS_SETTINGS)
            logarithms = Settings.of(u, Logarithm.of(y).apply(y), setting).first(PROCESS_SETTINGS)
            members = {FLEXIBLE: (flexible, plain), LOGARITHMIC: (flexible, logarithms)}
            if len(u) < MANY_SETTINGS:
                members[EVEN] = (even, plain)
            problems.append(members)
        return problems

    def _rebuild(self) -> _Members:
        columns, outputs = self._label_columns(), []
        for problems, vectors, y in zip(self._process_problems(), self._state["parameters"], columns, strict=True):
            members = zip(problems.items(), vectors, strict=True)
            processes = {member: Process(prior, vector, data) for (member, (prior, data)), vector in members}
            outputs.append(Output(processes, Logarithm.of(y)))
        return _Members(outputs, Forest(self._state["x"], columns.T, _TREE_COUNT, self._config["seed"]))

    def _train(self) -> None:
        problems = self._process_problems()
        if (pairs := self._limits().shape[1]) not in (1, len(problems)):
            raise ValueError(f"bounds has {pairs} pairs, but y has {len(problems)} outputs")
        self._state["parameters"] = np.array([[p.most_probable(data) for p, data in one.values()] for one in problems])
        network = SmoothNet(self._config["seed"])
        rows, others = self._held_out(network)
        shares, factors = np.zeros((len(problems), len(MEMBERS))), np.ones(len(problems))
        for i, output in enumerate(self._fitted.outputs):
            predictions = {member: output.left_out_mean(member)[rows] for member in output.processes}
            predictions |= {member: values[:, i] for member, values in others.items()}
            members = list(predictions)
            errors = np.array([*predictions.values()]) - problems[i][FLEXIBLE][1].y[rows]
            shares[i, members] = _stacked(errors)
            error = shares[i, members] @ errors
            expected = output.left_out_variance(shares[i])[rows]
            ratio = np.mean(error**2 / (expected + shares[i, members] @ (errors - error) ** 2))
            # The root of the ratio takes the variance halfway, on a log scale, to what the held-out errors show.
            factors[i] = (math.sqrt(ratio) or 1) * (1 + _OPTIMISM / len(self._settings()[0]))
        self._state |= {"shares": shares, "factors": factors}
        if NETWORK in others:
            _fit_network(network, self._state["x"], self._label_columns().T)
            self._store_network(network)

    def _held_out(self, network: SmoothNet) -> tuple[slice, dict[int, Array]]:
        """Some settings, and the predictions ``[settings, outputs]`` of members that were trained without them."""
        (distinct, setting), x, y = self._settings(), self._state["x"], self._label_columns().T
        seed, count = self._config["seed"], len(distinct)
        if count >= MANY_SETTINGS:
            rows = slice(min(count // _FOLDS, PROCESS_SETTINGS // 2))
            rest = setting >= rows.stop
            network.adapt(x)
            _fit_network(network, x[rest], y[rest])
            forest = Forest(x[rest], y[rest], _TREE_COUNT // 3, seed)
            return rows, {TREES: forest.predict(distinct[rows]), NETWORK: network.precise(distinct[rows])}
        if count == 1:
            return slice(1), {}
        predictions = np.empty((count, y.shape[1]))
        for fold in range(min(_FOLDS, count)):
            rest = setting % _FOLDS != fold
            forest = Forest(x[rest], y[rest], _TREES_PER_FOLD, seed + fold)
            predictions[fold::_FOLDS] = forest.predict(distinct[fold::_FOLDS])
        return slice(count), {TREES: predictions}


def _fit_network(network: SmoothNet, x: Array, y: Array) -> None:
    epochs = math.ceil(smooth_network.training_steps(len(x)) / math.ceil(len(x) / smooth_network.BATCH_SIZE))
    network.fit(x, y, epochs, smooth_network.BATCH_SIZE)


def _stacked(errors: Array) -> Array:
    """Weights for the members, from their held-out errors ``[members, rows]``.

    They minimise the squared error of the weighted mean (Breiman, 1996). A few rows cannot settle that, so the weights
    are pulled towards the inverses of the members' own squared errors (Bates and Granger, 1969).
    """
    errors = errors / (np.abs(errors).max() or 1)
    squares = np.mean(errors**2, axis=1) + 1e-24
    simple, pull = (1 / squares) / (1 / squares).sum(), math.sqrt(_PRIOR_ROWS * squares.min())
    system = np.vstack([errors.T / pull, np.eye(len(errors)), np.full(len(errors), 1e3)])
    weights = scipy.optimize.nnls(system, np.r_[np.zeros(errors.shape[1]), simple, 1e3])[0]
    weights[weights < _LEAST_SHARE] = 0
    return weights / weights.sum()
