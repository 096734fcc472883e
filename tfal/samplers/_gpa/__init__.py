"""GPA's tuned path: the picks of algorithms 4 and 5, from low-rank features and lazily updated scores."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.checks import positive, share
from tfal._internal.tensorflow import tf
from tfal.samplers._gpa import greedy
from tfal.samplers._gpa.bounds import Bounds
from tfal.samplers.placement import beside_the_pool
from tfal.samplers.posterior import checked_arguments
from tfal.samplers.selection import TIE, Picks, Progress, Selection, without
from tfal.samplers.store import CANCELLATION

_SHORTLIST_SHARE, _SHORTEST_LIST, _LONGEST_LIST = 0.01, 512, 4096
_LONGEST_RUN = 256
_SHORTEST_PLAIN_RUN, _LONGEST_PLAIN_RUN = 2, 64
_POOR_RUN = 2


@beside_the_pool
def gpa(
    pool: ArrayLike,
    n: int,
    *,
    labelled: ArrayLike | None = None,
    noise_variance: float = 0.1,
    batch_size: int = 1,
    stop_at_noise: float | None = None,
    stop_at_quantile: float | None = None,
    progress: Progress | None = None,
) -> Selection:
    """Pick the highest posterior variance of a Gaussian process fitted to the draws, condition on it, repeat.

    The score is k(x, x) - k(x)ᵀ (K + λI)⁻¹ k(x) (equation 5.10), where k is the draws' sample covariance and
    K runs over the labelled points and the earlier picks. With several outputs it is
    det(B + λI)^(1/outputs) - λ for the point's posterior block B. The picks are those of ``fast_gpa`` and
    ``fast_batch_gpa``, but memory is at most one float64 copy of the pool's draws, and time is O(points · S²) for the
    first scores and at worst O(points · S) a pick, usually far less.

    Args:
        pool: joint draws, ``[S, points]`` or ``[S, points, outputs]``.
        n: the number of picks.
        labelled: the same draws at the labelled points, if there are any.
        noise_variance: λ, in the squared unit of the draws.
        batch_size: M of algorithm 5, the number of picks between updates. More than one lowers the diversity.
        stop_at_noise: end early once the best score is below this multiple of λ.
        stop_at_quantile: end early once the best score is below this quantile of the pool's first scores.
        progress: called now and then with the number of picks so far.

    Returns:
        The picks with their scores; fewer than ``n``, or none, only under a stopping rule.
    """
    draws, known, noise = checked_arguments(pool, n, labelled, noise_variance, batch_size)
    if stop_at_noise is not None and stop_at_quantile is not None:
        raise ValueError("give either stop_at_noise or stop_at_quantile, not both")
    least = 0 if stop_at_noise is None else positive("stop_at_noise", stop_at_noise) * noise
    quantile = None if stop_at_quantile is None else share("stop_at_quantile", stop_at_quantile)
    picks = Picks(progress)
    if n == 0:
        return picks.selection()

    bounds = Bounds(draws, known, noise, exact=quantile is not None)
    if quantile is not None:
        least = np.quantile(bounds.upper, quantile)
    for indices, scores in _runs(bounds, int(n), int(min(batch_size, n))):
        wanted = np.logical_and.accumulate(scores >= least * (1 - TIE))
        picks.add(indices[wanted], scores[wanted])
        if not wanted.all():
            break
    return picks.selection()


def _runs(bounds: Bounds, n: int, batch_size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield runs of picks with their scores, until there are ``n``.

    A run on a shortlist lasts while its best beats every bound outside. Where shortlists keep failing, as
    among many near-duplicates, ever longer runs take the whole pool as their candidates.
    """
    size = int(np.clip(_SHORTLIST_SHARE * len(bounds.upper), _SHORTEST_LIST, _LONGEST_LIST))
    size = max(size, 4 * batch_size)
    plain_run = _SHORTEST_PLAIN_RUN
    while n and len(bounds.upper) > 2 * size:
        picks, scores, recent = _run_on_shortlist(bounds, size, _whole_batches(_LONGEST_RUN, batch_size, n), batch_size)
        n -= len(picks)
        if len(picks):
            yield picks, scores
        if not n:
            return
        failed = len(picks) == 0
        if not failed:
            updated_all = bounds.tighten(size // 2, recent)
            failed = updated_all and len(picks) <= _POOR_RUN
        if failed:
            picks, scores = run_on_pool(bounds, _whole_batches(plain_run, batch_size, n), batch_size)
            n -= len(picks)
            plain_run = min(2 * plain_run, _LONGEST_PLAIN_RUN)
            yield picks, scores
        else:
            plain_run = max(plain_run // 2, _SHORTEST_PLAIN_RUN)
    while n:
        picks, scores = run_on_pool(bounds, _whole_batches(_LONGEST_RUN, batch_size, n), batch_size)
        n -= len(picks)
        yield picks, scores


def _run_on_shortlist(
    bounds: Bounds, size: int, limit: int, batch_size: int
) -> tuple[np.ndarray, np.ndarray, tf.Tensor]:
    """Return the picks, their scores and the scores left on the shortlist."""
    points, floor = bounds.shortlist(size)
    if not len(points):
        return np.zeros(0, np.int64), np.zeros(0), tf.zeros([0], tf.float64)
    features, blocks = bounds.at(points)
    scores = bounds.scores(blocks)
    floor = max(floor, CANCELLATION * float(tf.reduce_max(scores)))
    run = greedy.pick(
        features, blocks, tf.zeros_like(scores), bounds.root, bounds.noise_variance, floor, limit, batch_size
    )
    picks = tf.gather(points, run.picks)
    bounds.note(picks, run.root, run.directions)
    return picks.numpy(), run.scores.numpy(), without(bounds.scores(run.blocks), run.picks)


def run_on_pool(bounds: Bounds, limit: int, batch_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return at least one batch of picks and their scores."""
    bounds.update_all()
    barred = tf.minimum(bounds.upper, 0)
    first_batch, floor = min(batch_size, limit), bounds.trusted
    if tf.math.count_nonzero(bounds.upper > 2 * floor) < first_batch:
        # Too few scores are trusted to fill a batch. Take one batch regardless, or the whole run if all are zero.
        if floor != 0:
            limit = first_batch
        floor = -np.inf
    run = greedy.pick(
        bounds.features, bounds.blocks, barred, bounds.root, bounds.noise_variance, floor, limit, batch_size
    )
    bounds.note(run.picks, run.root, run.directions)
    bounds.adopt(run.blocks)
    return run.picks.numpy(), run.scores.numpy()


def _whole_batches(picks: int, batch_size: int, remaining: int) -> int:
    return min(math.ceil(picks / batch_size) * batch_size, remaining)
