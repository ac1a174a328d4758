"""After a failure: a simpler input that fails too, the law that does fit, and the bias."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from batchproof.checks.forecasts import OVERLAPPING
from batchproof.checks.means import Counts, Estimate
from batchproof.checks.moments import Items, Pairs
from batchproof.clock import OutOfTime, Stuck
from batchproof.findings import Fault, Unchecked, Unsupported
from batchproof.oracle.values import Floats, Indices
from batchproof.report import Profile
from batchproof.report.result import Failure
from batchproof.report.summary import failed_report

from . import diagnosis
from .budget import Budget
from .exact import MAX_TRACED_ITEMS
from .feed import Feed
from .trial import Trial

SHRINKS = 60  # the most simpler inputs that are tried
SHRINKING_DRAWS = 2000  # that may be spent in vain, beyond as many as the run had made
TRACED_DRAWS = 100  # real draws at a simpler input, until its trace is to be reported
SERIAL_DRAWS = 1000  # that tell dependence from a wrong law
MISHAPS = (OutOfTime, Stuck, Fault, Unsupported, Unchecked, MemoryError)


def explained(first: Trial, core: list[Trial], spent: int, budget: Budget) -> Failure:
    """`spent` is the number of draws that the run has made."""
    session = first.session
    session.observer(failed_report(_failure(first), [], session.entry.name, session.options))
    trial, follows = first, None
    with suppress(OutOfTime):
        for simpler in _shrinking(first, spent + SHRINKING_DRAWS, budget):
            trial = simpler if simpler.finding else trial
    assert trial.finding
    is_of_batches = trial.finding.kind not in diagnosis.BEYOND_LAWS and not session.entry.of_epochs
    if is_of_batches and trial.scenario.n <= MAX_TRACED_ITEMS:
        # A small failing input may fit many laws, so the core inputs tell them apart.
        others = [one for one in core if one is not trial and session.space.is_searched]
        with suppress(*MISHAPS):
            follows = diagnosis.followed([trial, *others])
    failure = replace(_failure(trial), follows=follows)
    if failure.finding.draws and not session.subject.in_epochs:
        with suppress(*MISHAPS):
            return _with_its_cause(failure, _serial_overlaps(trial))
    return failure


def _serial_overlaps(trial: Trial) -> tuple[Floats, Floats]:
    """How many items each batch shares with the next, and with one far away."""
    if trial.lots:
        batches = max(trial.lots, key=len)
    else:
        count = min(16 * max(trial.draws, trial.planned), SERIAL_DRAWS, trial.evidence.largest_lot)
        count = min(count, trial.feed.source.supply or count)
        batches = trial.feed.read(Feed(trial.session, trial.scenario).results(count))
    rows = batches.rows

    def shared(others: Indices) -> Floats:
        both = np.sort(np.hstack([rows, others]))
        return ((np.diff(both) == 0) & (both[:, 1:] < batches.n)).sum(axis=1)

    return shared(np.roll(rows, 1, axis=0)), shared(trial.feed.stream.rng.permutation(rows))


def _with_its_cause(failure: Failure, overlaps: tuple[Floats, Floats]) -> Failure:
    """A wrong law makes batches overlap, and dependence makes rates look wrong. Tell which."""
    (near, far), finding = overlaps, failure.finding
    is_dependent = (near - far).sum() > 5 * np.sqrt(((near - far) ** 2).sum())
    if is_dependent and finding.is_of_law:
        advice = (
            f"But batches are not independent: each shares {near.mean() - far.mean():.3g} more "
            "items with the next than with one far away."
        )
        finding = replace(finding, advice=advice)
    elif finding.advice == OVERLAPPING and not is_dependent and len(near) >= SERIAL_DRAWS / 4:
        advice = "Neighbours overlap no more than other batches do. Are some items always favoured?"
        finding = replace(finding, advice=advice)
        return replace(failure, finding=finding)
    if is_dependent or finding.kind == "dependence":  # intervals and rivals assume independence
        return replace(failure, finding=finding, biases=[], follows=None)
    return replace(failure, finding=finding)


def _shrinking(failed: Trial, allowance: int, budget: Budget) -> Iterator[Trial]:
    """Ever simpler inputs that fail in the same way."""
    assert failed.finding
    session, finding, draws = failed.session, failed.finding, allowance
    tried, candidates = {failed.scenario.identity}, failed.scenario.simpler()
    while len(tried) <= SHRINKS and draws > 0 and (candidate := next(candidates, None)):
        scenario = None if candidate.invalid else session.space.admit(candidate)
        if not scenario or scenario.identity in tried:
            continue
        tried.add(scenario.identity)
        trial = Trial(session, scenario, budget.next())
        trial.most_draws = TRACED_DRAWS if finding.is_exact else draws
        trial.screen(at_most=min(max(failed.draws // 2, TRACED_DRAWS), trial.most_draws))
        trial.trace()
        trial.follow()
        draws -= trial.draws
        if (found := trial.finding or trial.exact_finding) and found.is_like(finding):
            failed, finding = trial, trial.exact_finding or found
            candidates, draws = scenario.simpler(), allowance
            yield trial
    # Confirming a trace may take thousands of draws, so only the last is confirmed.
    failed.most_draws = np.inf
    if failed.exact_finding and failed.finding != failed.exact_finding:
        failed.confirm()
        yield failed


def _failure(trial: Trial) -> Failure:
    assert trial.finding
    gaps = trial.gaps if trial.finding.is_exact else None
    return Failure(
        scenario=trial.scenario,
        finding=trial.finding,
        profile=profile(trial),
        distance=gaps.distance if gaps else None,
        is_whole_distance=bool(gaps and gaps.is_whole),
        untraced_mass=gaps.law.untraced if gaps else 0,
        untraced="" if trial.session.entry.of_epochs else trial.untraced,
        biases=_biases(trial),
    )


def profile(trial: Trial) -> Profile | None:
    """The inclusion and the pairs: as traced if they were, and otherwise as drawn."""
    if (
        not trial.draws
        or trial.session.entry.of_epochs
        or not (all_items := trial.evidence.of_kind(Items))
    ):
        return None
    items, claim, gaps = all_items[0], trial.feed.claim, trial.gaps
    if gaps and gaps.law.untraced < gaps.distance / 100:
        law = gaps.law.batches
        return Profile(law.unit_counts[0], items.expected, law.products, claim.pairs, 0)
    if not items.draws:
        return None
    seen, seen_pairs = items.sums / items.draws, None
    for pairs in trial.evidence.of_kind(Pairs)[:1]:
        seen_pairs = pairs.matrix(pairs.sums / pairs.draws, seen)
    return Profile(seen, items.expected, seen_pairs, claim.pairs, items.draws)


def _biases(trial: Trial) -> list[Estimate]:
    """The items or pools that are drawn too often and too seldom, as far as that is established."""
    found = profile(trial)
    if found and not found.draws:
        errors = np.divide(
            found.seen - found.due, found.due, out=0 * found.due, where=found.due > 0
        )
        ends = [item for item in (errors.argmax(), errors.argmin()) if abs(errors[item]) > 1e-12]
        seen = found.seen
        return [Estimate(f"item {i}", seen[i], seen[i], seen[i], found.due[i]) for i in ends]
    for counts in trial.evidence.of_kind(Counts) if found else []:
        if not counts.view.place and (established := counts.established()):
            return established
    return []


def is_replayable(trial: Trial) -> bool | None:
    """False if two fresh starts are seen to give different draws."""
    session, scenario = trial.session, trial.scenario
    if session.subject.takes_seeds:  # finding out would mean handing it the same seed twice
        return None
    if trial.feed.source.supply or not trial.draws or not session.globals.is_alone:
        return True
    count = 2 if session.subject.in_epochs else int(np.clip(trial.draws // 4, 2, 16))
    with suppress(*MISHAPS):
        feeds = (Feed(replace(session, used_seeds=set()), scenario) for _ in range(2))
        one, other = (trial.feed.read(feed.results(count)).rows for feed in feeds)
        return np.array_equal(one, other)
    return True
