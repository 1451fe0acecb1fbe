"""The three files of an audit, of a submission or of data."""

from pathlib import Path

from bench.audits.result import AuditResult
from bench.core.files import write_text
from bench.report.render.html import write_report
from bench.report.render.junit import junit_xml


def write_audit(audit: AuditResult, folder: Path) -> None:
    """Write audit.json, junit.xml and report.html into `folder`."""
    audit.folder = folder
    write_text(folder / "audit.json", audit.model_dump_json(indent=2) + "\n")
    write_text(folder / "junit.xml", junit_xml(audit))
    write_report(audit, folder)
