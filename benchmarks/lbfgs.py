"""The value network's L-BFGS against SciPy's and TFP's, on the same compiled loss and from the same weights."""

import harness
import numpy as np
import scipy.optimize

from tfal._internal.tensorflow import tf
from tfal.datasets import satellite
from tfal.models import ValueNet
from tfal.models._keras import tfp
from tfal.models.value import lbfgs

ITERATIONS = 1000
LABELS = (64, 608)  # The thesis's first and last training, the second padded as the model pads it.


def compare(labels: int) -> dict[str, dict[str, float]]:
    x, value, gradient = (part[:labels] for part in satellite.validation())
    y = np.column_stack([value, gradient])
    model = ValueNet().fit(x, y, 1)
    network, data, start = model._trainer().network, model._loss_data(x, y), tf.constant(model.get_state()["weights"])
    loss = tf.function(lambda weights: network._loss_and_gradient(weights, *data), jit_compile=True, autograph=False)

    def ours() -> tuple[int, float]:
        end = network.descend(lbfgs.start(start), tf.constant(ITERATIONS), *data)
        return int(end.iterations), float(end.value)

    def with_scipy() -> tuple[int, float]:
        def objective(weights: np.ndarray) -> list[np.ndarray]:
            return [part.numpy().astype(float) for part in loss(tf.constant(weights.astype(np.float32)))]

        options = {"maxcor": lbfgs.MEMORY, "maxiter": ITERATIONS, "ftol": 1e-11, "gtol": 1e-6}
        end = scipy.optimize.minimize(objective, start.numpy(), jac=True, method="L-BFGS-B", options=options)
        return end.nit, end.fun

    @tf.function(jit_compile=True, autograph=False)
    def tfp_search() -> tuple[tf.Tensor, tf.Tensor]:
        end = tfp.optimizer.lbfgs_minimize(loss, start, num_correction_pairs=lbfgs.MEMORY, max_iterations=ITERATIONS)
        return end.num_iterations, end.objective_value

    def with_tfp() -> tuple[int, float]:
        iterations, final = tfp_search()
        return int(iterations), float(final)

    figures = {}
    for name, run in {"tfal": ours, "scipy": with_scipy, "tfp": with_tfp}.items():
        timing = harness.measure(run)
        iterations, final = timing.result
        figures[name] = timing.figures() | {"iterations": iterations, "loss": final}
    return figures


if __name__ == "__main__":
    harness.record("lbfgs", {str(labels): compare(labels) for labels in LABELS})
