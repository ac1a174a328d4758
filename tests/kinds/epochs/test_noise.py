"""Augmentation that workers, ranks or epochs share."""

import numpy as np
import pytest

import batchproof as bp

N = 96
ONE = {"weights": np.ones(N), "k": 4, "seconds": 600}


class Augmenting:
    """Two workers make the batches in turn. `seed_of` gives each one's generator for an epoch."""

    num_workers = 2

    def __init__(self, seed, rank, seed_of, draw):
        self.seed, self.rank, self.seed_of, self.draw, self.epoch = seed, rank, seed_of, draw, -1

    def __iter__(self):
        self.epoch += 1
        order = np.random.default_rng([self.seed, self.epoch]).permutation(N)[self.rank :: 2]
        seeds = [self.seed_of(self.epoch, self.rank, worker) for worker in range(2)]
        rngs = [np.random.default_rng([self.seed, 1, *seed]) for seed in seeds]
        for step, items in enumerate(order.reshape(-1, 4)):
            yield items, self.draw(rngs[step % 2], items)


def judged(seed_of, draw):
    loaders = bp.Epochs(
        lambda weights, k, seed, rank: Augmenting(seed, rank, seed_of, draw),
        ranks=2,
        index=lambda batch: batch[0],
        noise=lambda batch: batch[1],
    )
    return bp.validate(loaders, "each-once", **ONE)


DRAWS = {
    "reals": lambda rng, items: rng.random(4),
    "flips": lambda rng, items: rng.random(4) < 0.5,
    "one for a batch": lambda rng, items: rng.random(),
}
SEEDS = {
    "Workers share": lambda epoch, rank, worker: [epoch, rank],
    "Ranks share": lambda epoch, rank, worker: [epoch, worker],
    "Epochs share": lambda epoch, rank, worker: [rank, worker],
    "Workers and ranks share": lambda epoch, rank, worker: [epoch],
}


def apart(epoch, rank, worker):
    return [epoch, rank, worker]


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
@pytest.mark.parametrize("words", SEEDS)
def test_the_finding_says_who_shares_it(words, draw):
    assert judged(SEEDS[words], draw).reason.startswith(words)


@pytest.mark.slow
@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_own_noise_passes(draw):
    assert judged(apart, draw).notes["Noise"].startswith("no worker")


@pytest.mark.parametrize("seed_of", [apart, SEEDS["Ranks share"]])
def test_a_pass_says_if_flags_are_too_rare_to_tell(seed_of):
    assert "varies too little" in judged(seed_of, lambda rng, items: rng.random(4) < 0.003).reason


def test_rare_flags_tell_in_a_long_sequence():
    assert (
        "Ranks share" in judged(SEEDS["Ranks share"], lambda rng, _: rng.random(40) < 0.03).reason
    )


def test_noise_that_starts_again_after_a_restart():
    class Forgetful:
        epoch = done = 0

        def __iter__(self):
            rng = np.random.default_rng(self.epoch)
            while self.done < N:
                self.done += 4
                yield np.arange(self.done - 4, self.done), rng.random(4)
            self.epoch, self.done = self.epoch + 1, 0

    loaders = bp.Epochs(
        lambda weights, k: Forgetful(),
        index=lambda batch: batch[0],
        noise=lambda batch: batch[1],
        resume=lambda interrupted, fresh: vars(fresh).update(vars(interrupted)),
    )
    assert bp.validate(loaders, "each-once", **ONE).reason.startswith("Restarts share")


def test_seeds_that_collide_as_a_sum():
    reason = judged(lambda epoch, rank, worker: [epoch, rank + worker], DRAWS["reals"]).reason
    assert "worker 0 of rank 1" in reason
    assert "those of worker 1 of rank 0" in reason


def test_noise_that_the_item_decides():
    assert "has the noise that it had before" in judged(apart, lambda rng, items: items / 7).reason


def test_noise_that_never_varies():
    assert "had the same noise, 0.25" in judged(apart, lambda rng, items: [0.25] * 4).reason


@pytest.mark.parametrize("noise", ["flipped", None, np.nan])
def test_noise_must_be_numbers(noise):
    with pytest.raises(bp.InputError, match="must give numbers"):
        judged(apart, lambda rng, items: noise)
