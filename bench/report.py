"""python bench/report.py RUN.json FOLDER [EARLIER.json]: a run as JSON, Markdown and one page.

An earlier run is compared by each ratio to its peer, because machines differ. No timing fails.
"""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from batchproof.pages import Page


@dataclass
class Case:
    name: str
    subject: str  # the file and the test
    series: str  # its parameters, other than those of size
    seconds: float
    facts: dict


def read(path):
    run = json.loads(Path(path).read_text(encoding="utf-8"))
    cases = []
    for one in run["benchmarks"]:
        file, _, name = one["fullname"].partition("::")
        name, facts = name.removeprefix("test_"), one["extra_info"]
        sizeless = (part for part in (one["param"] or "").split("-") if not part.isdigit())
        subject = f"{Path(file).stem.removeprefix('test_')}: {name.partition('[')[0]}"
        series = "-".join(sizeless) + "".join(
            f" {key}={value}" for key, value in (one["params"] or {}).items() if key == "spread"
        )
        cases.append(
            Case(name, subject, series, one["stats"]["median"] / facts.get("per", 1), facts)
        )
    cpu = run["machine_info"].get("cpu", {})
    return run, cases, f"{cpu.get('brand_raw', 'An unknown CPU')}, {cpu.get('count', '?')} cores"


def grouped(cases, key):
    groups = defaultdict(list)
    for case in cases:
        groups[getattr(case, key)].append(case)
    return groups


def fitted_growth(cases):
    """The exponent of time in size, if the sizes span a factor of 4 or more."""
    sizes = np.log([case.facts["size"] for case in cases])
    if np.ptp(sizes) < np.log(3.99):
        return None
    return np.polyfit(sizes, np.log([case.seconds for case in cases]), 1)[0]


def duration(seconds):
    unit, name = next(
        pair for pair in [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")] if seconds >= pair[0]
    )
    return f"{seconds / (unit or 1e-9):.3g} {name}"


def is_missed(case):
    return case.facts.get("ratio", np.inf) < (case.facts.get("target") or 0)


HEADINGS = [
    "Case",
    "Time",
    "Peak MB",
    "Peer",
    "Ratio",
    "Target",
    "Ratio, to the earlier run's",
    "Note",
]


def row(case, earlier):
    facts, before = case.facts, earlier.get((case.subject, case.name))
    ratio, target, peak = facts.get("ratio"), facts.get("target"), facts.get("peak_bytes")
    return [
        case.name,
        duration(case.seconds),
        f"{peak / 1e6:.2g}" if peak else "",
        facts.get("peer", ""),
        f"{ratio:.3g}" if ratio else "",
        f"{target:.3g} {'MISSED' if is_missed(case) else 'met'}" if target else "",
        f"{ratio / before:.2f}" if ratio and before else "new" if ratio and earlier else "",
        facts.get("note", ""),
    ]


def used_columns(rows):
    columns = [column for column in zip(HEADINGS, *rows, strict=True) if any(column[1:])]
    headings, *rows = zip(*columns, strict=True)
    return headings, rows


def markdown(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def plot(page, subject, series):
    with page.figure(
        f"Time against size for {subject}", height=max(3, 0.19 * len(series))
    ) as figure:
        axes = figure.subplots()
        for name, cases in series.items():
            points = sorted((case.facts["size"], case.seconds) for case in cases)
            expected = cases[0].facts.get("growth")
            label = f"{name} size^{fitted_growth(cases):.2f}" + f", expected {expected}" * bool(
                expected
            )
            axes.loglog(*zip(*points, strict=True), "o-", markersize=3, label=label.strip())
        axes.set(xlabel="size", ylabel="seconds")
        figure.legend(loc="outside right upper", fontsize=8, frameon=False)


def main(path, folder, earlier_path=None):
    run, cases, machine = read(path)
    earlier = (
        {(c.subject, c.name): c.facts.get("ratio") for c in read(earlier_path)[1]}
        if earlier_path
        else {}
    )
    targets, missed = [c for c in cases if c.facts.get("target")], list(filter(is_missed, cases))
    notes = [
        f"{len(targets) - len(missed)} of {len(targets)} targets are met, on {machine}. A ratio is "
        "the peer's cost over ours, so higher is better."
    ]
    if gone := sorted(name for _, name in earlier.keys() - {(c.subject, c.name) for c in cases}):
        notes.append(f"Only in the earlier run: {', '.join(gone)}.")
    page, summary = Page("Benchmarks"), ["# Benchmarks", *notes]
    for note in notes:
        page.paragraph(note)
    sections = ({"Missed targets": missed} if missed else {}) | grouped(cases, "subject")
    for subject, group in sections.items():
        table = used_columns([row(case, earlier) for case in group])
        summary += [f"## {subject}", markdown(*table)]
        page.heading(subject)
        series = {
            name: part
            for name, part in grouped(group, "series").items()
            if fitted_growth(part) is not None
        }
        if series and group is not missed:
            plot(
                page,
                subject,
                {
                    name: part
                    for name, part in series.items()
                    if not name.endswith(("equal", "heavy"))
                },
            )
        page.table(*table)

    out = Path(folder)
    out.mkdir(parents=True, exist_ok=True)
    for one in run["benchmarks"]:
        one["stats"].pop("data", None)  # every round's time, which is most of the file
    (out / "bench.json").write_text(json.dumps(run), encoding="utf-8")
    (out / "summary.md").write_text("\n\n".join(summary) + "\n", encoding="utf-8")
    page.save(out / "index.html")
    print(notes[0], f"The report is {out / 'index.html'}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
