"""Recording a verdict among the properties of the running pytest test, which JUnit files list.

The schema of pytest's default family, xunit2, allows properties only on a suite, so they are moved
there. Under pytest-xdist that must happen in the process that writes the file, which loads this
module only with `-p batchproof.junit`. An entry point would load all of batchproof in every run.
"""

import sys
import traceback
from typing import Any

from batchproof.report import Report

# Their names, and that of their argument `item`, are part of pytest's public interface.
HOOKS = ("pytest_runtest_setup", "pytest_runtest_call", "pytest_runtest_teardown")
MOVER = "batchproof-suite-properties"


def record(report: Report) -> None:
    if (test := _running_test()) is None or not _can_be_written(test.config):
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


def _can_be_written(config: Any) -> bool:
    if not hasattr(config, "workerinput"):
        _move_to_the_suite(config)
        return True
    is_strict = config.getoption("xmlpath", None) and config.getini("junit_family") == "xunit2"
    return not is_strict or config.pluginmanager.has_plugin(__name__)


def pytest_sessionstart(session: Any) -> None:
    _move_to_the_suite(session.config)


def _move_to_the_suite(config: Any) -> None:
    plugins = config.pluginmanager
    for writer in plugins.get_plugins():
        is_strict = hasattr(type(writer), "add_global_property") and writer.family == "xunit2"
        if is_strict and not plugins.has_plugin(MOVER):
            plugins.register(SuiteProperties(writer), MOVER)


class SuiteProperties:
    """pytest calls the plugin that was registered last first, so this comes before the writer."""

    def __init__(self, writer: Any) -> None:
        self.writer = writer

    def pytest_runtest_logreport(self, report: Any) -> None:
        kept = []
        for name, value in report.user_properties:
            if not str(name).startswith("batchproof."):
                kept.append((name, value))
            elif report.when == "teardown":  # each report repeats those of the one before
                self.writer.add_global_property(f"{report.nodeid}::{name}", value)
        report.user_properties = kept


def _running_test() -> Any:
    """The item that pytest runs on this thread, or else on another, which has started this one."""
    for innermost in sys._getframe(), *sys._current_frames().values():
        for frame, _ in traceback.walk_stack(innermost):
            item = frame.f_locals.get("item") if frame.f_code.co_name in HOOKS else None
            if hasattr(item, "user_properties"):
                return item
    return None
