"""Under a law, the signs that a log is made of passes over the items."""

import numpy as np

from .cuts import Cut, Inference

SURE_REPEATS = 10  # where so many are expected, none is no accident


def of_short_batches(inference: Inference, k: int) -> list[Cut]:
    """Epochs that each end in a short batch, as no others are."""
    log = inference.log
    shorts = np.unique(log.times[log.sizes < k])
    usual = -(-inference.n // (k * log.width))
    length = int(shorts[1] - shorts[0]) if len(shorts) > 2 else usual
    if not len(shorts) or length < 2 or shorts[0] >= length:
        return []
    odd = set(shorts.tolist()) ^ set(range(shorts[0], log.length, length))
    if odd - {log.length - 1}:  # a run that is stopped may leave its last step short
        return []
    epochs = (log.times + length - 1 - shorts[0]) // length
    return [Cut(epochs, begins_whole=shorts[0] == length - 1)]


def without_repeats(inference: Inference) -> list[Cut]:
    return [cut for cut in inference.of_one_length() if lacks_repeats(inference, cut)]


def lacks_repeats(inference: Inference, cut: Cut) -> bool:
    """Whether its epochs repeat only what pads them, where independent draws would do more."""
    log, n, step, repeats = inference.log, inference.n, inference.step, inference.repeats
    totals = np.bincount(cut.epochs - cut.epochs.min(), log.sizes)
    if not step < totals.max() < n + step:
        return False
    padding = np.maximum(totals - n, -n % log.width).sum()
    padding = min(padding, 2 * padding * repeats.share + SURE_REPEATS)
    by_chance = (totals + n * np.expm1(-totals / n)).sum() * repeats.share
    is_telling = totals.max() > n - step or by_chance > 2 * padding + SURE_REPEATS
    return bool(is_telling and len(repeats.within(cut.epochs)) <= padding)
