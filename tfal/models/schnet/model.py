"""SchNet: a molecule's energy from its atoms' elements and positions."""

import functools
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tfal._internal.checks import draw_generator, dropout_rate, finite_array, positive, whole_number
from tfal._internal.tensorflow import uses_onednn
from tfal.models.base import Floats, StatefulModel, dropout_masks, flat, glorot_uniform, shaped
from tfal.models.scaling import Array, spread_of
from tfal.models.schnet import molecules, references
from tfal.models.schnet.layers import SchNetwork
from tfal.models.stepwise_training import Step, StepwiseTrainer

_PATIENCE, _CUT = 25, 0.8
_CHUNK_MOLECULES = 100


class SchNet(StatefulModel):
    """SchNet (Schütt et al., 2017) with a hard cutoff, trained on the squared error of one energy.

    Inputs are ``[molecules, atoms, 4]``: each atom's atomic number and position in ångström, with rows of zeros as
    padding. The prediction is Σ_atoms (σ · output + μ), where μ and σ are the mean and standard deviation of the
    first labels per atom. Where the labels are total energies, the model first subtracts a reference energy for each
    element, which it fits itself. It refuses to predict for an element that no labelled molecule has had.

    Args:
        decay: whether the learning rate falls linearly to zero within each ``fit``.
        rate: of the dropout in each interaction block. It serves the draws only, with one mask for all atoms.
    """

    task = "regression"

    def __init__(
        self,
        features: int = 128,
        interactions: int = 3,
        *,
        cutoff: float = 5.0,
        gaussians: int = 25,
        seed: int = 0,
        learning_rate: float = 1e-4,
        decay: bool = False,
        rate: float = 0.3,
    ) -> None:
        super().__init__(
            features=whole_number("features", features, 1),
            interactions=whole_number("interactions", interactions, 1),
            cutoff=positive("cutoff", cutoff),
            gaussians=whole_number("gaussians", gaussians, 2),
            seed=whole_number("seed", seed, 0),
            learning_rate=positive("learning_rate", learning_rate),
            decay=bool(decay),
            rate=dropout_rate(rate),
        )
        self._pool_elements: NDArray[np.intp] = np.empty(0, np.intp)

    @property
    def target_scale(self) -> float:
        """The standard deviation of the first labels, or of total energies less their reference energies."""
        return float(self._trained("target_scale"))

    def adapt(self, x: Any) -> None:
        """Refuse a pool that does not hold molecules, and allow draws for its elements."""
        self._pool_elements = np.unique(molecules.checked(x, "x_pool")[..., 0]).astype(np.intp)

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Take over what ``get_state`` of a model with the same architecture returned."""
        super().set_state(state)
        if "weights" in state and "elements" not in state:
            # Format 1 does not list them, but training has moved the embeddings of those elements only.
            network = self._trainer().network
            moved = shaped(state["weights"] != self._initial_weights(), network.weights)
            [place] = [i for i, variable in enumerate(network.weights) if variable is network.embedding.embeddings]
            self._state["elements"] = np.flatnonzero(moved[place].any(axis=1))

    def check_labels(self, y: Any) -> None:
        """Raise ValueError for labels that are not one number each."""
        if (labels := finite_array("y", y)).ndim != 1:
            raise ValueError(f"y must hold one number for each molecule, not {list(labels.shape)}")

    def fit(
        self,
        x: Any,
        y: Any,
        epochs: int = 200,
        batch_size: int = 100,
        *,
        part: tuple[int, int] | None = None,
        validation: tuple[Any, Any] | None = None,
        callback: Callable[[int, float], None] | None = None,
        elements: Collection[int] = (),
    ) -> Self:
        """Continue from the present weights, with a fresh Adam.

        Args:
            x: ``[molecules, atoms, 4]``.
            y: ``[molecules]``.
            part: run only the epochs ``range(*part)``. The next part, also after ``set_state``, goes on exactly.
            validation: inputs and labels. The learning rate is cut by a fifth after 25 epochs without a gain there.
            callback: called after each epoch with the epochs done and that epoch's mean squared error.
            elements: atomic numbers to predict for even if no labelled molecule has them, as a benchmark may need.
        """
        graphs, labels = self._labelled(x, y)
        held_out = validation and self._labelled(*validation)
        epochs, size = whole_number("epochs", epochs, 0), whole_number("batch_size", batch_size, 1)
        first, last = part or (0, epochs)
        if not 0 <= first <= last <= epochs or first not in (0, self._state.get("epoch")):
            raise ValueError(f"part must start at 0 or where the last one ended, and end by {epochs}, not {part}")
        with self._all_or_nothing():
            state = self._state
            if first == 0:
                self._set_units(graphs, labels)
            if "weights" not in state:
                state |= {"weights": self._initial_weights(), "fits": np.array(0)}
            seen = [*state.get("elements", ()), *np.flatnonzero(graphs.counts.any(axis=0)), *elements]
            state["elements"] = np.unique(seen)
            if first == 0:
                state.pop("adam", None)
                state |= {"fits": state["fits"] + 1, "plateau": np.array([1, np.inf, 0])}
            targets = ((labels - self._baseline(graphs)) / state["atom_scale"]).astype(np.float32)
            for epoch in range(first, last):
                steps = self._steps(graphs, targets, size, epoch, epochs)
                weights, adam, losses = self._trainer().train(state["weights"], state.get("adam"), steps)
                state |= {"weights": weights, "adam": adam, "epoch": np.array(epoch + 1)}
                if held_out:
                    self._watch(float(np.mean((self._energies(held_out[0]) - held_out[1]) ** 2)))
                if callback:
                    counts = np.diff([*range(0, len(graphs), size), len(graphs)])
                    callback(epoch + 1, float(np.average(losses, weights=counts) * state["atom_scale"] ** 2))
            if last == epochs:
                state.pop("adam", None)
        return self

    def predict(self, x: Any) -> Array:
        """``[molecules]``, without dropout."""
        return self._energies(self._graphs(x))

    def draws(self, x: Any, n_draws: int = 25, *, seed: int = 0) -> Array:
        """``[n_draws, molecules]``. The filters and the first convolution are computed once for all draws.

        For an element of the pool that has no label yet, each draw guesses a reference energy, so samplers seek it out.
        """
        count, rng = draw_generator(n_draws, seed)
        widths = [self._config["features"]] * self._config["interactions"]
        masks = np.stack(dropout_masks(rng, count, widths, self._config["rate"]), axis=1)
        graphs = self._graphs(x, self._pool_elements)
        guesses = rng.normal(0, self.target_scale, (count, molecules.ELEMENTS))
        guesses[:, self._state["elements"]] = 0
        return self._energies(graphs, masks) + guesses @ graphs.counts.T

    def last_layer(self, x: Any) -> Array:
        """``[molecules, features / 2 + 1]``: the prediction's gradient in the output layer's weights and bias."""
        graphs = self._graphs(x, self._pool_elements)
        with self._trainer().loaded(self._trained()) as network:
            sums = _in_chunks(network.last_layer, graphs)
        return self._state["atom_scale"] * np.column_stack([sums.T, graphs.sizes])

    def _trainer(self) -> StepwiseTrainer:
        return StepwiseTrainer.of(
            SchNetwork, *(self._config[k] for k in ("features", "interactions", "cutoff", "gaussians"))
        )

    def _labelled(self, x: Any, y: Any) -> tuple[molecules.Graphs, Array]:
        graphs, labels = molecules.Graphs(x, self._config["cutoff"]), finite_array("y", y)
        if labels.shape != (len(graphs),):
            raise ValueError(f"y must hold one number for each of {len(graphs)} molecules, not {list(labels.shape)}")
        return graphs, labels

    def _graphs(self, x: Any, also_allowed: Collection[int] = ()) -> molecules.Graphs:
        """The molecules, if the model knows all their elements."""
        known, graphs = self._trained("elements"), molecules.Graphs(x, self._config["cutoff"])
        unknown = ~np.isin(np.arange(molecules.ELEMENTS), [*known, *also_allowed])
        if (found := np.argwhere((graphs.counts > 0) & unknown)).size:
            raise ValueError(
                f"molecule {found[0, 0]} of x has the atomic number {found[0, 1]}, but the labelled molecules have had "
                f"only {known.tolist()}: label some with that element, or leave out those that have it"
            )
        return graphs

    def _initial_weights(self) -> Floats:
        rng, network = np.random.default_rng(self._config["seed"]), self._trainer().network
        initial = [
            rng.normal(size=v.shape) if v is network.embedding.embeddings else glorot_uniform(tuple(v.shape), rng)
            for v in network.weights
        ]
        return flat(initial)

    def _set_units(self, graphs: molecules.Graphs, labels: Array) -> None:
        """Scale by the first labels. Total energies are scaled anew when there are more, or a new element."""
        state, counts = self._state, graphs.counts
        if "references" in state:
            new_element = not np.isin(np.flatnonzero(counts.any(axis=0)), state["elements"]).all()
            refit = new_element or len(labels) >= int(state["reference_labels"])
        else:
            refit = references.are_totals(counts, labels)
        if refit:
            state["references"] = references.fitted(counts, labels, state.get("references"))
            state["reference_labels"] = np.array(len(labels))
            labels = labels - counts @ state["references"]
        elif "weights" in state:
            return
        per_atom = labels / graphs.sizes
        numbers = {"atom_shift": per_atom.mean(), "atom_scale": spread_of(per_atom), "target_scale": spread_of(labels)}
        state |= {name: np.array(value) for name, value in numbers.items()}

    def _baseline(self, graphs: molecules.Graphs) -> Array:
        """The part of each energy that is not the network's."""
        shift = graphs.sizes * self._state["atom_shift"]
        return shift + graphs.counts @ self._state["references"] if "references" in self._state else shift

    def _steps(self, graphs: molecules.Graphs, targets: Floats, size: int, epoch: int, epochs: int) -> Iterator[Step]:
        order = np.random.default_rng((self._config["seed"], int(self._state["fits"]), epoch)).permutation(len(graphs))
        rate, count = self._config["learning_rate"] * self._state["plateau"][0], math.ceil(len(order) / size)
        for step in range(count):
            rows, progress = order[step * size : (step + 1) * size], (epoch + step / count) / epochs
            yield rate * (1 - progress) if self._config["decay"] else rate, (targets[rows], *_batch(graphs, rows))

    def _watch(self, error: float) -> None:
        """Cut the learning rate once the validation error has not fallen for ``_PATIENCE`` epochs."""
        factor, best, waited = self._state["plateau"]
        waited = 0 if error < best else waited + 1
        if waited == _PATIENCE:
            factor, waited = factor * _CUT, 0
        self._state["plateau"] = np.array([factor, min(best, error), waited])

    def _energies(self, graphs: molecules.Graphs, masks: Floats | None = None) -> Array:
        with self._trainer().loaded(self._trained()) as network:
            evaluate = network.predicted if masks is None else functools.partial(network.drawn, masks)
            scaled = _in_chunks(evaluate, graphs)
        return scaled * self._state["atom_scale"] + self._baseline(graphs)


def _in_chunks(evaluate: Callable[..., Any], graphs: molecules.Graphs) -> Array:
    """``[..., molecules]``, from a function of a batch."""
    chunks = np.array_split(np.arange(len(graphs)), math.ceil(len(graphs) / _CHUNK_MOLECULES))
    parts = [evaluate(*_batch(graphs, rows)).numpy()[..., : len(rows)] for rows in chunks]
    return np.concatenate(parts, axis=-1, dtype=np.float64)


def _batch(graphs: molecules.Graphs, rows: NDArray[np.intp]) -> molecules.Batch:
    """oneDNN compiles a kernel for each new shape, which takes longer than the product. Padding leaves few shapes."""
    batch = graphs.batch(rows)
    return batch.padded() if uses_onednn() else batch
