"""An audit as JUnit XML, which CI services show as one test per check."""

import re
from xml.etree import ElementTree

from bench.audits.result import AuditResult, CheckResult

# XML 1.0 cannot hold these, even escaped, and a submission's messages may.
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit_xml(*audits: AuditResult) -> str:
    """One test suite per audit. A required check that was skipped is an error, as it is for the gate."""
    root = ElementTree.Element("testsuites", name="bench")
    root.extend(_suite(audit) for audit in audits)
    ElementTree.indent(root)
    return _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode", xml_declaration=True)) + "\n"


def _suite(audit: AuditResult) -> ElementTree.Element:
    suite = ElementTree.Element("testsuite", name=audit.name or audit.kind, time=f"{audit.seconds:.3f}")
    suite.extend(_case(audit, check) for check in audit.checks)
    suite.set("tests", str(len(audit.checks)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    return suite


def _case(audit: AuditResult, check: CheckResult) -> ElementTree.Element:
    case = ElementTree.Element(
        "testcase", name=check.id, classname=f"bench.{audit.kind}", time=f"{check.seconds:.3f}"
    )
    detail = "\n\n".join(part for part in (check.summary, check.advice, check.reproducer) if part)
    if check.status == "fail":
        ElementTree.SubElement(case, "failure", message=check.summary, type=check.scope).text = detail
    elif check.status == "skip":
        unsettled = check.id in audit.unsettled
        ElementTree.SubElement(case, "error" if unsettled else "skipped", message=check.summary)
    else:
        prefix = "Warning: " if check.status == "warn" else ""
        ElementTree.SubElement(case, "system-out").text = prefix + detail
    return case
