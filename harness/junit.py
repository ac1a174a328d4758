"""Recording a verdict among the properties of the running pytest test, which JUnit files list.

Our plugin, `_batchproof_pytest`, then puts them where the file's schema allows.
"""

import sys
import traceback
from typing import Any

from batchproof.report import Report

# Their names, and that of their argument `item`, are part of pytest's public interface.
HOOKS = ("pytest_runtest_setup", "pytest_runtest_call", "pytest_runtest_teardown")


def record(report: Report) -> None:
    test = _running_test()
    if test is None or not test.config.pluginmanager.has_plugin("batchproof"):
        return
    facts = {
        "claim": report.claim,
        "verdict": report.verdict,
        "bound": report.bound,
        "tolerance": report.options.tolerance,
        "draws": report.draws,
        "calls": report.calls,
    }
    # Later verdicts are numbered, since many readers keep only one value for each name.
    taken = {name for name, _ in test.user_properties}
    prefix, number = "batchproof", 1
    while f"{prefix}.claim" in taken:
        number += 1
        prefix = f"batchproof.{number}"
    for name, value in facts.items():
        if value is not None:
            test.user_properties.append((f"{prefix}.{name}", str(value)))  # xdist can send text


def _running_test() -> Any:
    """The item that pytest runs on this thread, or else on another, which has started this one."""
    for innermost in sys._getframe(), *sys._current_frames().values():
        for frame, _ in traceback.walk_stack(innermost):
            item = frame.f_locals.get("item") if frame.f_code.co_name in HOOKS else None
            if hasattr(item, "user_properties"):
                return item
    return None
