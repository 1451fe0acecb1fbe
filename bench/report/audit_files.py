"""The files of an audit, of a model or of data, and those of the standings."""

from pathlib import Path
from typing import TYPE_CHECKING

from bench.audits.result import AuditResult
from bench.core.files import write_text
from bench.report.render.html import write_report
from bench.report.render.junit import junit_xml
from bench.results.spreadsheet import csv_text, write_predictions

if TYPE_CHECKING:
    from bench.audits.running.runner import FinishedAudit
    from bench.audits.standings import Standings


def write_audit(audit: AuditResult, folder: Path) -> None:
    """audit.json, junit.xml and report.html."""
    audit.folder = folder
    write_text(folder / "audit.json", audit.model_dump_json(indent=2) + "\n")
    write_text(folder / "junit.xml", junit_xml(audit))
    write_report(audit, folder)


def write_model_audit(finished: "FinishedAudit", folder: Path) -> None:
    """Those three, and predictions.csv if the model was scored."""
    table = finished.predictions
    if table is not None:
        name = finished.result.settings.get("object") or Path(finished.result.name).stem
        write_predictions(folder / "predictions.csv", table.classes, {name: table})
    write_audit(finished.result, folder)


def write_standings(standings: "Standings", folder: Path) -> None:
    """standings.json, standings.csv, junit.xml and report.html."""
    standings.folder = folder
    write_text(folder / "standings.json", standings.model_dump_json(indent=2) + "\n")
    write_text(folder / "standings.csv", csv_text(standings.rows()))
    write_text(folder / "junit.xml", junit_xml(*standings.audits))
    write_report(standings, folder)
