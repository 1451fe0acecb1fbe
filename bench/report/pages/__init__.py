"""What each result says, once. A module here has a function `page`, from its result to a `Page`."""

from importlib import import_module

from pydantic import BaseModel

from bench.report.page import Page

# By the result's class name, so that one kind of page imports no other command's code.
_MODULES = {
    "RunResult": "run",
    "AuditResult": "audit",
    "Standings": "standings",
    "Comparison": "compare",
    "Explanation": "explain",
    "StudyResult": "study",
    "PredictionResult": "prediction",
    "DataSummary": "data",
    "StarterManifest": "starter",
}


def page_of(result: BaseModel) -> Page:
    module = import_module(f"{__name__}.{_MODULES[type(result).__name__]}")
    return module.page(result)
