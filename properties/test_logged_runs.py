"""Logs of simulated runs, however they were cut off, numbered and restarted."""

from dataclasses import dataclass, field

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

import batchproof as bp
from batchproof.files import Drawn
from batchproof.kinds.logs.assembly import assembled


def chopped(items, k, drop_last=False):
    return [items[at : at + k] for at in range(0, len(items) - drop_last * (k - 1), k)]


def strided(order, ranks, k, drop_last=False):
    return [chopped(order[rank::ranks], k, drop_last) for rank in range(ranks)]


def padded(order, multiple):
    return np.resize(order, len(order) + -len(order) % multiple)


def by_tokens(order, ranks, k, rng):
    """Batches of varying size, without those that would not make a whole step."""
    ends = rng.integers(k // 2 + 1, k + 1, len(order)).cumsum()
    batches = np.split(order, ends[ends < len(order)])
    return [batches[rank : len(batches) - len(batches) % ranks : ranks] for rank in range(ranks)]


# Each deals an order to the ranks, and has the strictest claim that it meets.
LOADERS = {
    "padded shards": ("shuffle", lambda o, r, k, _: strided(padded(o, r), r, k)),
    "padded, drop last": ("shuffle", lambda o, r, k, _: strided(padded(o, r), r, k, True)),
    "cut shards": ("shuffle", lambda o, r, k, _: strided(o[: len(o) // r * r], r, k)),
    "last step filled": ("shuffle", lambda o, r, k, _: strided(padded(o, r * k), r, k)),
    "by tokens": ("training", by_tokens),
    "uneven shards": ("each-once", lambda o, r, k, _: strided(o, r, k)),
    "dealt batches": ("each-once", lambda o, r, k, _: [chopped(o, k)[at::r] for at in range(r)]),
}


@dataclass
class Simulated:
    claim: str
    n: int
    story: str
    rows: list[list[tuple]] = field(repr=False)  # for each rank: (attempt, step, epoch, items)
    has_epochs: bool
    is_clear: bool  # whether anything shows where its epochs begin

    def judged(self, claim=None):
        parts = []
        for rank, rows in enumerate(self.rows):
            attempts, steps, epochs, items = zip(*rows, strict=True)
            roles = {"rank": [rank] * len(rows), "attempt": attempts, "step": steps}
            roles |= {"epoch": epochs} if self.has_epochs else {}
            roles = {role: np.array(values) for role, values in roles.items()}
            parts.append(Drawn(np.concatenate(items), np.array(list(map(len, items))), roles))
        return bp.validate_draws(assembled(parts), claim or self.claim, n=self.n, seconds=3600)


@st.composite
def runs(draw):
    name = draw(st.sampled_from(sorted(LOADERS)))
    claim, deal = LOADERS[name]
    ranks, k = draw(st.integers(1, 4)), draw(st.integers(1, 9))
    n = ranks * k * draw(st.integers(6, 30)) + draw(st.integers(0, ranks * k - 1))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    numbering = draw(st.sampled_from(["bare", "with epochs", "by epoch"]))
    origin = draw(st.integers(0, 1))
    timeline, so_far = [], 0
    for epoch in range(4):
        dealt = deal(rng.permutation(n), ranks, k, rng)
        for step in range(max(map(len, dealt))):
            number = origin + (step if numbering == "by epoch" else so_far + step)
            timeline.append([(number, epoch, own[step]) if own[step:] else None for own in dealt])
        so_far = len(timeline)
    start = draw(st.just(0) | st.integers(0, so_far // 2))
    end = draw(st.just(so_far) | st.integers(start + 4, so_far))
    died = draw(st.integers(start + 1, end - 1))
    resumed = draw(st.integers(start, died))
    assume(all(timeline[at][-1] for at in (start, resumed)))
    spans = draw(st.sampled_from([[(start, end)], [(start, died), (resumed, end)]]))
    lost = draw(st.integers(0, 1))  # by the last rank, as it is killed
    rows = [
        [
            (attempt, *step[rank])
            for attempt, (first, last) in enumerate(spans)
            for step in timeline[first : last - lost * (rank == ranks - 1 and last == end)]
            if step[rank]
        ]
        for rank in range(ranks)
    ]
    assume(all(own and own[-1][0] == len(spans) - 1 for own in rows))
    # In an epoch begun before the log, a rank that takes a step fewer may as well have lost one.
    is_labelled = numbering == "by epoch" or (numbering == "with epochs" and claim != "each-once")
    is_clear = is_labelled or claim == "shuffle" or start == 0
    return Simulated(
        claim,
        n,
        f"{name}, {ranks=}, {k=}, {numbering} from {origin}, {spans=}, {lost=}",
        rows,
        numbering != "bare",
        is_clear,
    )


@given(runs())
def test_a_right_run_never_fails_and_passes_where_its_epochs_can_be_told(run):
    verdict = run.judged().verdict
    assert verdict == "pass" or (verdict == "inconclusive" and not run.is_clear)


@given(runs(), st.data())
def test_steps_that_come_again_within_an_epoch_are_never_passed(run, data):
    assume(run.is_clear)
    place = data.draw(st.integers(0, len(run.rows[0])))
    for rows in run.rows:
        stretch = rows[place : place + 5]
        assume(len(stretch) == 5 and len({row[0::2] for row in stretch}) == 1)
        assume(stretch[0][0] == rows[-1][0])
        for at in (1, 2, 3):
            rows[place + at] = (*stretch[at][:3], stretch[0][3])
    assert run.judged().verdict == "fail"


@given(runs(), st.data())
def test_a_log_that_lacks_a_step_is_no_pass_and_no_fail(run, data):
    assume(run.is_clear and run.claim == "shuffle")
    rows = data.draw(st.sampled_from(run.rows))
    place = data.draw(st.integers(1, len(rows)))
    around = rows[place - 1 : place + 2]
    assume(len(around) == 3 and {row[0::2] for row in around} == {(rows[-1][0], around[0][2])})
    step = rows.pop(place)[1]
    report = run.judged()
    assert report.verdict == "inconclusive"
    assert f"step {step - 1}" in report.reason or f"step {step}" in report.reason
