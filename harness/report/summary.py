"""From the results of a run to its verdict."""

from collections.abc import Iterable
from dataclasses import replace

from batchproof.findings import Remark
from batchproof.options import Options

from .report import Report
from .result import Cutoff, Failure, Result
from .words import calls_needed, failed_report, passed_report, shortfall, time_needed


def summarise(
    results: list[Result],
    failure: Failure | None,
    claim: str,
    options: Options,
    cutoff: Cutoff | None = None,
    further: Iterable[Remark] = (),
) -> Report:
    report = _judged(results, failure, claim, options, cutoff)
    remarks = [*(remark for result in results for remark in result.remarks), *further]
    is_out_of_time = cutoff and cutoff.limit == "seconds"
    shown = (one for one in remarks if is_out_of_time or not one.is_for_timeouts)
    shown = (one for one in shown if one.weight >= 0 or report)
    weightiest = {one.label: one for one in sorted(shown, key=lambda one: one.weight)}.values()
    if report and (doubt := next((one for one in weightiest if one.withholds), None)):
        return Report("inconclusive", claim, doubt.text, options, results)
    notes = {one.label: one.text for one in weightiest if not one.is_caveat}
    caveats = [one.text for one in weightiest if one.is_caveat and report]
    return replace(report, reason=" ".join([report.reason, *caveats]), notes=report.notes | notes)


def _judged(
    results: list[Result],
    failure: Failure | None,
    claim: str,
    options: Options,
    cutoff: Cutoff | None,
) -> Report:
    """The one ladder from results to a verdict."""
    if failure:
        return failed_report(failure, results, claim, options)
    core = [one for one in results if one.core and one.status != "unsupported"]
    unsettled = [one for one in results if one.is_needed or one.suspected or one.withheld]
    if disputed := [one for one in results if one.status == "disputed"]:
        reason = (
            f"On {disputed[0].input}, {disputed[0].note} To judge it in this process alone, "
            "leave out the executor, or give one job."
        )
        if cutoff:
            reason += f" The {cutoff.limit} ran out, so with more it may yet fail here."
    elif cutoff:
        needed = calls_needed if cutoff.limit == "calls" else time_needed
        reason = needed(results, options, cutoff)
    elif not core and not unsettled:
        note = results[0].note or "it raised Unsupported"
        reason = f"No core input is supported ({note}). Say what is with inputs=."
    elif undecided := [one for one in core if one.status != "passed"] + unsettled:
        reason = shortfall(undecided[0], options)
    else:
        return passed_report(results, core, claim, options)
    return Report("inconclusive", claim, reason, options, results)
