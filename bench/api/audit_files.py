"""The three files of an audit, of a submission or of data."""

from importlib import import_module, util
from pathlib import Path

from bench.audits.result import AuditResult
from bench.files import write_text
from bench.report.junit import junit_xml


def write_audit(audit: AuditResult, folder: Path) -> None:
    """Write audit.json, junit.xml and report.html into `folder`."""
    audit.folder = folder
    write_text(folder / "audit.json", audit.model_dump_json(indent=2) + "\n")
    write_text(folder / "junit.xml", junit_xml(audit))
    if util.find_spec("bench.report.html"):
        import_module("bench.report.html").write_report(audit, folder)
