"""Each verdict in words."""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from statistics import median
from textwrap import indent
from typing import Any

from batchproof import effort
from batchproof.checks.betting import CONFIDENCE
from batchproof.checks.means import Estimate
from batchproof.findings import Bounded, counted
from batchproof.options import Options

from .report import Report
from .result import Cutoff, Failure, Result

ASSUMPTIONS = [
    "floats act as real numbers",
    "the random functions that it calls follow their documented laws",
    "earlier draws do not change the law of later ones",
]
FURTHER_ASSUMPTIONS = {
    "pytorch": "PyTorch's discrete functions follow their documented laws exactly",
    "seeds": "a random seed gives a fresh, independent stream and is used for nothing else",
}
SLIVER = 1e-12  # of mass, such as rounding leaves untraced
SHOWN_GROUPS = 5


def passed_report(
    results: list[Result], core: list[Result], claim: str, options: Options
) -> Report:
    statuses = Counter(result.status for result in results)
    where = f"{len(core)} core inputs" if len(core) > 1 else core[0].input
    first, *others = _promises(core, options.tolerance)
    sentences = [f"On {where}, {first}.", *(f"Also, {promise}." for promise in others)]
    sentences += [f"{note[0].upper()}{note[1:]}." for note in {one.note for one in core} if note]
    if drawn := [one.drawn_bound for one in core if one.drawn_bound]:
        sentences.append(
            f"On {len(drawn)} of them that rests on the traced law, which real draws confirm to "
            f"within {max(drawn):.2g}."
        )
    if screened := statuses["screened"]:
        largest = max(result.items for result in results if result.status == "screened")
        sizes = f", with up to {counted(largest, 'item')}," if largest else ""
        sentences.append(f"{_inputs(screened, 'other')} screened{sizes} and showed no fault.")
    if declined := statuses["unsupported"]:
        sentences.append(f"{_inputs(declined, 'other')} declined, and the pass leaves those out.")
    if unchecked := statuses["unchecked"]:
        sentences.append(f"{_inputs(unchecked, 'other')} not checked.")
    if unseen := max(result.unseen for result in core):
        sentences.append(
            f"{counted(unseen, 'item was', 'items were')} too light to be seen, so an estimate "
            "that divides by their inclusion is not vouched for."
        )
    origins = Counter(result.origin for result in results if result.origin)
    sources = (f"{origin} on {count} of the inputs" for origin, count in origins.items())
    notes = {"Expected values": f"from {', '.join(sources if len(origins) > 1 else origins)}"}
    reason = " ".join(sentences)
    if not any(result.limited for result in core):  # a claim about epochs has no numbers
        notes = {}
    if longest := _longest_runs(results):
        notes["Longest run"] = f"{longest}. A fault that begins later is not seen"
    if fewest := min((one.draws for one in core if one.drawn_bound), default=0):
        notes["Longest run"] += f", nor on a traced core input one that begins after {fewest:,}"
    if not any(_is_exact(result, options) for result in core):
        if why := _why_inexact(core[0]):
            notes["No exact law"] = why
        return Report("pass", claim, reason, options, results, notes=notes)
    traced = [result for result in results if _is_exact(result, options)]
    distance = max(result.distance or 0 for result in traced)
    exact = f"traced on {len(traced)} of the inputs, with a distance of {distance:.1g} at most"
    if (untraced := max(result.untraced_mass or 0 for result in traced)) > SLIVER:
        exact += f" and an untraced mass of {untraced:.1g} at most"
    relies_on = {name for result in traced for name in result.relies_on}
    notes |= {"Exact law": exact, "Assumes": _assumptions(relies_on)}
    return Report("pass", claim, reason, options, results, "exact", distance=distance, notes=notes)


def _longest_runs(results: list[Result]) -> str:
    longest: Counter[str] = Counter()
    for result in results:
        longest |= result.longest
    return ", ".join(counted(count, unit) for unit, count in longest.items())


def _is_exact(result: Result, options: Options) -> bool:
    """Whether its trace leaves no room for a fault, as more untraced mass than `allow` would."""
    untraced = result.untraced_mass
    return untraced is not None and untraced <= max(options.allow, SLIVER)


def _why_inexact(result: Result) -> str:
    if result.untraced_mass is None:
        return result.untraced
    return f"its trace shows no fault, but leaves a mass of {result.untraced_mass:.1g} untraced"


def _assumptions(relies_on: Iterable[str]) -> str:
    *others, last = ASSUMPTIONS + [FURTHER_ASSUMPTIONS[name] for name in sorted(relies_on)]
    return f"{', '.join(others)}, and {last}"


def _inputs(count: int, adjective: str) -> str:
    return f"{count} {adjective} input was" if count == 1 else f"{count} {adjective} inputs were"


def _promises(core: list[Result], tolerance: float) -> list[str]:
    limited = list(dict.fromkeys(what for result in core for what in result.limited))
    if limited == [Bounded.ENTRY]:
        return [f"no entry is off by more than {max(result.bound or 0 for result in core):.1g}"]
    percent, sure = f"{100 * tolerance:g}%", f"at {CONFIDENCE:.0%} confidence"
    bounds, promises = [], []
    if Bounded.SHARE in limited:
        bounds.append(f"at most {percent} of the items drawn are misplaced")
    if each := [one for one in limited if one in (Bounded.INCLUSION, Bounded.PAIR)]:
        bounds.append(f"no {' or '.join(each)} is off by more than {tolerance:g}")
    if Bounded.SOURCE in limited:
        bounds.append(f"no source's share is off by more than {tolerance:g} on any rank")
    if Bounded.VARIATION in limited:
        where = " where its outcomes are few enough" if Bounded.PART in limited else ""
        bounds.append(f"its law is within {tolerance:g} of the claim in total variation{where}")
    if Bounded.PART in limited:
        bounds.append(
            f"{'elsewhere' if bounds else 'the outcomes are too many to bound, but'} no element or "
            f"value at a place has a probability that is off by more than {tolerance:g}, and at "
            f"most {percent} of those are misplaced"
        )
    if bounds:
        promises.append(f"{', and '.join(bounds)}{core[0].averaged}, {sure}")
    # A rule may be worded more fully at one input than at another.
    worded = (pair for result in core for pair in result.rules.items())
    rules = dict(sorted(worded, key=lambda pair: len(pair[1]))).values()
    if rules:
        unit, draws = core[0].unit, sum(result.draws for result in core)
        scope = f"At most {percent} of {unit} can be otherwise, {sure}"
        if core[0].is_saved:
            scope = (
                f"That speaks of these {draws:,} {unit} alone"
                if draws > 1
                else "That speaks of this one alone"
            )
        promises.append(f"{', and '.join(sorted(rules))}. {scope}")
    return promises


def shortfall(result: Result, options: Options) -> str:
    """Why this input gives no verdict, and what would."""
    if result.status == "unchecked" and not result.withheld:
        kind = "core input" if result.core else "input"
        return f"The {kind} with {result.input} was not checked: {result.note}."
    drawn = f"On {result.input}, {result.draws:,} {result.unit}"
    if result.draws == 1 and result.suspected:
        one = result.unit.removesuffix("s")
        return f"On {result.input}, one {one} is too little to be sure of this: {result.suspected}"
    if result.suspected:
        return f"{drawn} suggest a fault, but are too few to be sure: {result.suspected}"
    if result.withheld:
        return result.withheld
    if result.bound is None:
        return f"{drawn} show no fault, but the time ran out before they gave a bound."
    reached = (
        f"{drawn} show no fault, but bound the error only by {result.bound:.3g}, "
        f"above the tolerance of {options.tolerance:g}."
    )
    if options.allow >= options.tolerance / 2:
        return f"{reached} A sampler may be off by allow, so set tolerance to twice that."
    needed = max(result.needed or 0, result.draws * 5 // 4)
    return f"{reached} A verdict takes about {needed:,} {result.unit}."


def _draws_needed(results: list[Result], cutoff: Cutoff) -> int:
    # An input that was never reached is taken to be like those that were.
    unknown = {False: results[0].draws, True: cutoff.usual_draws}
    usual = {
        is_core: [one.needed for one in results if one.needed and one.core == is_core]
        for is_core in (False, True)
    }
    needed = sum(
        one.needed or int(median(usual[one.core] or [unknown[one.core]])) for one in results
    )
    return max(needed, 2 * sum(result.draws for result in results))


def calls_needed(results: list[Result], options: Options, cutoff: Cutoff) -> str:
    """The estimate errs high, since its use is to choose a budget that suffices."""
    spent = cutoff.spent
    if done := sum(result.draws for result in results):
        needed = (
            _draws_needed(results, cutoff) * spent / done
        )  # traces, histories and ranks take calls too
    else:
        needed = sum(cutoff.usual_draws if one.core else effort.SMALL_SCREEN for one in results)
    rounded = float(f"{max(needed, 2 * spent):.2g}")
    found = "with no fault found."
    if suspect := next((one for one in results if one.suspected), None):
        fault = "a traced fault" if suspect.untraced else "a suspected fault"
        found = f"before real draws confirmed {fault} on {suspect.input}: {suspect.suspected}"
    return (
        f"The budget of {counted(options.calls or 0, 'call')} ran out, {found} "
        f"A verdict takes about {rounded:,.0f} calls. "
        "Raise calls or tolerance, or narrow the inputs."
    )


def time_needed(results: list[Result], options: Options, cutoff: Cutoff) -> str:
    done, unit = sum(result.draws for result in results), results[0].unit
    needed = _draws_needed(results, cutoff)
    if cutoff.foreseen:
        duration, ample = timedelta(seconds=round(cutoff.foreseen) + 1), 2 * cutoff.foreseen
        return (
            f"The sampler is too slow for {options.seconds:g} seconds, so the run stopped after "
            f"{done:,} {unit}, with no fault found. A verdict takes about {duration} at this pace. "
            f"Raise seconds to {float(f'{ample:.2g}'):.10g}, which leaves room, or raise "
            "tolerance: twice that may take a quarter of the time. "
            + "Shorter epochs are quicker too. " * (unit == "epochs")
            + "To look for faults without a pass, give calls."
        )
    if not done:
        return (
            f"The {options.seconds:g} s ran out before the first {unit} were in. A verdict takes "
            f"about {cutoff.usual_draws:,.0f} for each core input. Raise seconds."
        )
    duration = timedelta(seconds=round(cutoff.spent / done * needed) + 1)
    return (
        f"The {options.seconds:g} s ran out after {done:,} {unit}, with no fault found. "
        f"A verdict takes about {needed:,} {unit}, or {duration} at this pace. "
        "Raise seconds or tolerance, or narrow the inputs."
    )


def failed_report(failure: Failure, results: list[Result], claim: str, options: Options) -> Report:
    finding, is_traced = failure.finding, failure.distance is not None
    notes = {
        "Distance": _distance(failure) if is_traced else None,
        "Follows": failure.follows,
        "Bias": _bias(failure.biases),
        "Expected value": finding.origin and f"from {finding.origin}",
        "Assumes": _assumptions(failure.relies_on) if is_traced else None,
        "No exact law": failure.untraced,
        "Script": failure.script and "\n" + indent(failure.script, "    "),
    }
    return Report(
        "fail",
        claim,
        finding.text,
        options,
        results,
        method="exact" if is_traced else "statistical",
        counterexample=failure.input,
        finding=finding,
        follows=failure.follows,
        distance=failure.distance,
        moments=failure.profile,
        notes={label: text for label, text in notes.items() if text},
    )


def groups_in_words(groups: dict[Any, Estimate]) -> str:
    """The groups that are furthest from their expected shares, for the width of their intervals."""
    worst = sorted(groups.items(), key=lambda pair: -pair[1].strain)
    parts = [
        f"{label!r} gets {100 * one.low:.3g}% to {100 * one.high:.3g}% "
        f"(expected {100 * one.expected:.3g}%)"
        for label, one in worst[:SHOWN_GROUPS]
    ]
    if len(worst) > SHOWN_GROUPS:
        parts.append(f"{len(worst) - SHOWN_GROUPS:,} more are in report.groups")
    return "; ".join(parts)


def _distance(failure: Failure) -> str:
    text = f"{failure.distance:.3g} in total variation"
    if failure.untraced_mass > 1e-13:
        text += f", with a mass of {failure.untraced_mass:.1g} untraced"
    return text if failure.is_whole_distance else f"at least {text}"


def _percent(percent: float) -> str:
    return f"{percent:,.0f}%" if percent >= 100 else f"{percent:.3g}%"


def _bias(biases: list[Estimate]) -> str | None:
    """An estimate gives an item the weight seen / expected, where it should give 1."""
    parts = []
    for one in biases:
        low, high = sorted(100 * abs(end / one.expected - 1) for end in (one.low, one.high))
        amount = _percent(low) if one.low == one.high else f"{_percent(low)} to {_percent(high)}"
        parts.append(f"{one.name} {amount} too {'much' if one.seen > one.expected else 'little'}")
    if not parts:
        return None
    sure = "" if biases[0].low == biases[0].high else f", at {CONFIDENCE:.0%} confidence"
    return f"an estimate that assumes the claim counts {' and '.join(parts)}{sure}"
