"""Freezing what a trial has found."""

from contextlib import suppress
from dataclasses import replace

from batchproof import effort
from batchproof.clock import Clock, OutOfTime, Stuck
from batchproof.findings import Remark, counted
from batchproof.input import Input
from batchproof.report.result import Failure, Result

from .trial import Trial

TOO_NARROW = (
    "The core inputs show no fault, but left no time for any of the largest third of the search. "
    "Raise seconds or tolerance, or narrow the inputs."
)


def left_out(inputs: list[Input], unit: str, *, is_cut: bool, is_narrow: bool) -> list[Result]:
    """Of inputs that a run never began on. It `is_cut` if a failure or a limit ended it."""
    note = "the run ended first" if is_cut else "there was no time for it"
    withheld = TOO_NARROW if is_narrow and not is_cut else ""
    return [
        Result(str(at), at.core, "unchecked", 0, note=note, unit=unit, withheld=withheld)
        for at in inputs
    ]


def lack_of_time(results: list[Result], omitted: int) -> list[Remark]:
    losses = []
    if thinned := sum(bool(result.thinned_from) for result in results):
        losses.append(f"{counted(thinned, 'screen was', 'screens were')} thinned")
    if omitted:
        losses.append(f"{counted(omitted, 'input was', 'inputs were')} left out")
    text = f"For lack of time, {' and '.join(losses)}. Raise seconds for the whole search."
    return [Remark("Thinned", text, is_caveat=True)] * bool(losses)


def result_of(trial: Trial) -> Result:
    at, source = trial.input, trial.feed.source
    result = Result(
        input=str(at),
        core=at.core,
        status=trial.status,
        draws=trial.draws,
        items=at.items,
        note=trial.note,
        unit=trial.kind.unit,
        is_saved=trial.has_fixed_draws,
        remarks=source.remarks() + trial.remarks,
        is_needed=isinstance(trial.ending, Stuck | MemoryError) and at.is_plain,
        suspected=trial.suspected if trial.status == "screened" else "",
        thinned_from=trial.thinned_from if trial.is_thinned else 0,
        withheld=source.withheld,
        longest={} if trial.has_fixed_draws else {"draw": trial.draws} | source.longest_runs(),
    )
    if not trial.draws:
        return result
    evidence = trial.evidence
    result = replace(
        _with_its_trace(result, trial),
        unseen=max((check.unseen for check in evidence.checks), default=0),
        limited=list(dict.fromkeys(one.limited for one in evidence.limits if one.limited)),
        rules={one.kind: one.rule for one in evidence.limits if one.rule},
        remarks=result.remarks + [one for check in evidence.checks for one in check.remarks()],
    )
    # At large n these take seconds, which a run that is out of time does not have.
    with suppress(OutOfTime), Clock(max(trial.session.clock.left, effort.SUMMING_UP)).watching():
        tolerance = trial.session.options.tolerance
        needed = evidence.draws_needed(tolerance) if at.core else 0
        result = replace(result, needed=max(needed, trial.planned))
        if trial.status in ("passed", "screened"):
            result = replace(result, bound=evidence.bound(tolerance))
        if trial.rests_on_trace:
            result = replace(result, bound=tolerance, drawn_bound=result.bound)
    return trial.case.described(result)


def _with_its_trace(result: Result, trial: Trial) -> Result:
    traced = trial.traced_finding
    if traced and trial.status == "screened" and trial.kind.subject.meter.has_run_out:
        result = replace(result, suspected=traced.text)
    if (why := _why_untraced(trial)) or not trial.gaps:
        return replace(result, untraced=why)
    law = trial.gaps.law
    return replace(
        result, distance=trial.gaps.distance, untraced_mass=law.untraced, relies_on=law.relies_on
    )


def _why_untraced(trial: Trial) -> str:
    """A trace may be reported only as far as real draws bear it out."""
    if not trial.gaps:
        return trial.untraced
    if not trial.gaps.law.is_borne_out(trial.chunks):
        return "real draws do not follow the traced law"
    if trial.traced_finding not in (None, trial.finding):
        return "real draws have not confirmed the traced law"
    return ""


def failure_of(trial: Trial) -> Failure:
    assert trial.finding
    failure = Failure(input=trial.input, finding=trial.finding, script=trial.script)
    if trial.finding.rate:
        return failure
    if trial.finding.is_exact and (gaps := trial.gaps):
        failure = replace(
            failure,
            distance=gaps.distance,
            is_whole_distance=gaps.is_whole,
            untraced_mass=gaps.law.untraced,
            relies_on=gaps.law.relies_on,
        )
    else:
        failure = replace(failure, untraced=_why_untraced(trial))
    return trial.case.explained(failure, trial) if trial.draws else failure
