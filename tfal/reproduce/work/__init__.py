"""The kinds of work that units name. The names are part of stored results' keys, so they never change."""

from collections.abc import Callable

from tfal.reproduce.store import Result
from tfal.reproduce.work import control, curves, diversity, energies, hypotheses, images, runtimes, variances
from tfal.reproduce.work.task import Task

WORK: dict[str, Callable[[Task], Result]] = {
    "network": curves.network,
    "curve": curves.curve,
    "errors": curves.errors,
    "toy": curves.toy,
    "convergence": variances.convergence,
    "regularisation": variances.regularisation,
    "gp-correlation": variances.gp_correlation,
    "update-drift": variances.update_drift,
    "runtime": runtimes.runtime,
    "map": diversity.embedding,
    "picks": diversity.picks,
    "steps": diversity.steps,
    "value-network": control.network,
    "value-curve": control.curve,
    "feedback": control.feedback,
    "energy-stage": energies.stage,
    "image-stage": images.stage,
    "network-map": images.network_map,
    "thresholds": hypotheses.queries,
}
