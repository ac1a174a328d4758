"""The pytest plugin, which keeps a JUnit file with verdicts in it valid.

`assert_follows` adds properties to its test, and pytest-xdist carries those to the process that
writes the file. The schema of xunit2 allows properties only on a suite, so they are moved there.

pytest imports this whenever it starts. It lies outside the package so as to import none of that.
"""

from typing import Any

import pytest


class SuiteProperties:
    def __init__(self, writer: Any) -> None:
        self.writer = writer

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        kept = []
        for entry in report.user_properties:
            if not str(entry[0]).startswith("batchproof."):
                kept.append(entry)
            elif report.when == "teardown":  # each report repeats those of the one before
                self.writer.add_global_property(f"{report.nodeid}::{entry[0]}", entry[1])
        report.user_properties = kept


def pytest_sessionstart(session: pytest.Session) -> None:
    plugins = session.config.pluginmanager
    # The fixture `record_testsuite_property` calls this method, but does nothing under xdist.
    for plugin in plugins.get_plugins():
        if (
            hasattr(type(plugin), "add_global_property")
            and getattr(plugin, "family", "") == "xunit2"
        ):
            plugins.register(SuiteProperties(plugin))
