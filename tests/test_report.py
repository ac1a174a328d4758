"""The benchmark report, from made-up runs whose growth and ratios are known."""

import json

import report


def run(path, slowness, ratio, name):
    cases = [
        {
            "fullname": f"bench/test_x.py::test_{name}[{n}]",
            "param": str(n),
            "params": {"n": n},
            "stats": {"median": slowness * n**2},
            "extra_info": {"size": n, "growth": 2, "peer": "<b>NumPy", "ratio": ratio, "target": 3},
        }
        for n in (10, 100)
    ]
    path.write_text(json.dumps({"machine_info": {}, "benchmarks": cases}))
    return path


def test_runs_are_compared_by_their_ratios(tmp_path):
    new = run(tmp_path / "new.json", slowness=1e-6, ratio=2, name="sort")
    report.main(new, tmp_path, run(tmp_path / "old.json", slowness=1, ratio=4, name="sort"))
    assert (
        "| sort[10] | 100 µs | <b>NumPy | 2 | 3 MISSED | 0.50 |"
        in (tmp_path / "summary.md").read_text()
    )
    assert round(report.fitted_growth(report.read(new)[1]), 9) == 2
    assert "<b>" not in (tmp_path / "index.html").read_text()

    report.main(new, tmp_path, run(tmp_path / "old.json", slowness=1, ratio=4, name="renamed"))
    assert (
        "Only in the earlier run: renamed[100], renamed[10]"
        in (tmp_path / "summary.md").read_text()
    )
