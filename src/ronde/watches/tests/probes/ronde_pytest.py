"""A pytest plugin: exact node ids, every test despite -x, and only the tests that are asked for."""

from __future__ import annotations

import os
from collections.abc import Generator
from importlib import import_module
from typing import Any

import pytest

_FINISHED = (0, 1, 5)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, None, None]:
    if "RONDE_REPORT" in os.environ:
        plugin = ReportingPlugin(import_module("ronde_report").ReportWriter())
        plugin.adjust(config)
        config.pluginmanager.register(plugin)
    yield


class ReportingPlugin:
    """Writes each test's outcome to the report."""

    def __init__(self, report: Any) -> None:
        self.report = report

    def adjust(self, config: pytest.Config) -> None:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        if self.report.only is None:
            return
        if getattr(config.option, "numprocesses", None):  # workers wouldn't know the selection
            config.option.numprocesses = 0
            config.option.dist = "no"
        files = {config.rootpath / name.partition("::")[0] for name in self.report.only}
        config.args[:] = sorted(str(file) for file in files if file.exists()) or config.args

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self.report.only is not None:
            items[:] = [item for item in items if item.nodeid in self.report.only]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._add_failure("broken", "" if report.nodeid == "." else report.nodeid, report)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.report.add("started", nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._add_failure("failed", report.nodeid, report)
        elif report.skipped or hasattr(report, "wasxfail"):  # an xfail can't regress
            self.report.add("skipped", report.nodeid)
        elif report.when == "call":
            self.report.add("passed", report.nodeid)

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        if exitstatus in _FINISHED:
            self.report.add("finished")

    def _add_failure(self, event: str, name: str, report: Any) -> None:
        trace = report.longreprtext
        marked = [line[1:] for line in trace.splitlines() if line.startswith("E  ")]
        self.report.add(event, name, "\n".join(marked) or trace, trace)
