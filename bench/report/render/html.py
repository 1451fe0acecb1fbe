"""report.html for any result. Each kind of result has one module that lays out its page."""

from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bench.report.page import write_page

# By the result's class name, so that writing one kind of page imports no other command's code.
PAGES = {
    "RunResult": "bench.report.pages.run",
    "AuditResult": "bench.report.pages.audit",
    "Standings": "bench.report.pages.standings",
    "Comparison": "bench.report.pages.compare",
    "Explanation": "bench.report.pages.explain",
    "StudyResult": "bench.report.pages.study",
}


def write_report(result: BaseModel, folder: Path, **extras: Any) -> Path:
    """Write `folder`/report.html and its exports. A run takes `predictions`, by model, for calibration."""
    return write_page(import_module(PAGES[type(result).__name__]).page(result, **extras), folder)
