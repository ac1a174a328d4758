"""The coins that a uniformly random order tosses, and the bets on them."""

from itertools import permutations

import numpy as np
import pytest
from checks.tiny import close, dealt, epochs, fed, is_quiet, seeds, strongest

from batchproof.checks.check import SEEDS
from batchproof.kinds.epochs.checks.epochs import Seats, seats
from batchproof.kinds.epochs.checks.shuffling import COINS, ORDERS, Mixing, _narrowed


def signs(seat):
    """Every coin of one epoch, from its description, given each item's seat."""
    step, rank, batch, is_spare, place = (each.tolist() for each in seat)
    n, length = len(step), max(step) + 1
    trios = [(2 * i, 2 * i + 1, 2 * (n // 3) + i) for i in range(n // 3)]

    def later(of):
        return [of[n - n // 2 + i] - of[i] for i in range(n // 2)]

    def alike(of):
        return [(of[a] == of[b]) - (of[a] == of[far]) for a, b, far in trios]

    def miss(first, other):
        off = step[other] - (2 * step[first + 1] - step[first])
        return min(off % length, -off % length)

    nearer = [abs(step[a] - step[far]) - abs(step[a] - step[b]) for a, b, far in trios]
    strides = [miss(3 * i, 3 * (n // 4) + i) - miss(3 * i, 3 * i + 2) for i in range(n // 4)]
    coins = [later(is_spare), alike(batch), alike(rank), later(step), nearer, later(rank), strides]
    return [np.sign(coin) for coin in (*coins, later(step)[:1], later(step)[-1:], later(place))]


@seeds
@pytest.mark.parametrize(("ranks", "ordered"), [(1, False), (2, True), (3, False)])
def test_coins_are_tossed_in_the_order_of_the_data_and_of_the_last_epoch(seed, ranks, ordered):
    rng = np.random.default_rng(seed)
    steps = [dealt(rng.permutation(19)[:18], 3, ranks) for _ in range(4)]
    check = fed(
        Mixing(0.01, ordered), *(epochs(part, 19) for part in (steps[:1], steps[1:3], steps[3:]))
    )
    every = [Seats(*seat) for seat in zip(*seats(epochs(steps, 19), ordered), strict=True)]
    heads, tails, tosses, bold = np.zeros((4, len(COINS), len(ORDERS)))
    steady, stakes = np.zeros(check.steady.shape), Mixing.STAKES
    for last, now in zip([None, *every], every, strict=False):
        orders = {0: np.arange(19)}
        if last:
            orders[1] = np.lexsort([last.batch])
            orders |= {2: np.lexsort([last.step, last.rank])} if ranks > 1 else {}
            orders |= {3: np.lexsort([last.place])} if ordered else {}
        for index, order in orders.items():
            for coin, sign in enumerate(signs([each[order] for each in now])):
                heads[coin, index] += (sign > 0).sum()
                tails[coin, index] += (sign < 0).sum()
                tosses[coin, index] += len(sign)
                # An epoch that is allowed to be wrong could win the cap, so that is paid for.
                won = (1 + np.outer(stakes, sign)).prod(axis=1)
                bold[coin, index] += np.log(min(won.mean(), 100) / (1 + 0.01 * 100))
                steady[coin, index] += np.log(np.minimum(won, 31) / (1 + 0.01 * 31))
    assert (check.heads, check.tails, check.tosses) == (close(heads), close(tails), close(tosses))
    assert (check.bold, check.steady, check.draws) == (close(bold), close(steady), 4)
    due = np.maximum(np.exp(bold), np.exp(steady).max(axis=2) / len(stakes)) / 2
    assert check.evidence() == close(np.log(due).ravel())


@pytest.mark.parametrize(("kept", "k", "ranks"), [(6, 1, 1), (5, 2, 1), (6, 2, 2)])
def test_every_coin_is_fair_and_independent_of_its_like(kept, k, ranks):
    chunk = epochs([dealt(order[:kept], k, ranks) for order in permutations(range(6))], 6)
    for coin in COINS:
        tossed = np.sign(coin.toss(seats(chunk, ordered=True)))
        for stake in -0.9, 0.4:
            assert (1 + stake * tossed).prod(axis=1).mean() == close(1)


def mixing(order_of, ranks=1, allow=0.0, count=40, ordered=False):
    rng = np.random.default_rng(0)
    steps = [dealt(order_of(rng), 4, ranks) for _ in range(count)]
    return fed(Mixing(allow, ordered), epochs(steps, 96))


def windows(rng):
    return rng.permuted(np.arange(96).reshape(2, 48), axis=1).ravel()


FAULTS = {
    "only locally mixed": (windows, 1, "mixing"),
    "The order is not random": (lambda rng: windows(rng)[::-1], 1, "mixing"),
    "same items are always dropped": (lambda rng: rng.permutation(92), 1, "remainder"),
    "keep holding": (
        lambda rng: rng.permutation(np.arange(96).reshape(-1, 4)).ravel(),
        1,
        "batchmates",
    ),
    "own shards": (lambda rng: windows(rng).reshape(2, 48).T.ravel(), 2, "shards"),
    "first item is not moved": (lambda rng: [0, *rng.permutation(95) + 1], 1, "mixing"),
    "last item is not moved": (lambda rng: [*rng.permutation(95), 95], 1, "mixing"),
}


@pytest.mark.parametrize("words", FAULTS)
def test_each_fault_is_caught_and_named(words):
    order_of, ranks, kind = FAULTS[words]
    found = strongest(mixing(order_of, ranks, count=60))
    assert (words in found.what, found.kind) == (True, kind)
    assert (found.due, found.draws, found.unit, found.origin) == (0.5, 60, "epochs", "a fair coin")
    assert 0.45 < abs(found.seen - 0.5) <= 0.5


def test_a_random_order_is_left_alone_and_one_odd_epoch_proves_nothing():
    check = mixing(lambda rng: rng.permutation(96), ranks=2, ordered=True)
    assert is_quiet(check)
    scores = (check.heads - check.tails) ** 2 / (check.heads + check.tails + 1) / 2
    assert check.suspicion() == close(scores.max() - np.log(scores.size))
    assert 10 < mixing(windows, count=1).evidence().max() < -np.log(SEEDS)
    odd = mixing(windows, allow=0.01, count=1)
    assert (odd.evidence().max() < np.log(100), odd.suspicion()) == (True, -np.inf)


def test_keys_keep_their_values_when_narrowed():
    for largest in 2**16 - 1, 2**16:
        assert _narrowed(np.array([0, largest])).tolist() == [0, largest]


def test_the_plainest_of_the_strong_effects_is_named():
    def named(*effects):
        """Each is a coin, an order, its heads, tails and tosses, and its log evidence."""
        check = Mixing(0, ordered=True)
        for coin, order, *numbers in effects:
            totals = check.heads, check.tails, check.tosses, check.bold
            for total, number in zip(totals, numbers, strict=True):
                total[coin, order] = number
        return check.finding(int(check.evidence().argmax()))

    local = 3, 1, 900, 100, 1000, 300
    found = named(local)
    event = COINS[3].event.format(order="the last epoch")
    assert (found.what, found.seen) == (f"{COINS[3].fault}. The rate at which {event}", 0.9)
    assert named(local, (1, 0, 700, 100, 1000, 170)).kind == "batchmates"
    assert named(local, (1, 0, 700, 100, 1000, 130)).kind == "mixing"  # too little evidence
    assert named(local, (1, 0, 700, 100, 2000, 170)).kind == "mixing"  # too small an effect
    assert named(local, (0, 0, 10, 70, 2000, 170)).what.startswith(COINS[0].fault)
    assert named(local, (0, 0, 50, 30, 2000, 170)).kind == "mixing"
    assert named((1, 0, 700, 100, 1000, 170)).what.endswith("with a far item,")
