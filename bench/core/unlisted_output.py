"""Telling bench's files by their content, in an output folder that has no list of them.

Version 0.1 kept no list, and a copy of a folder often lacks its hidden files.
"""

import json
import re
from pathlib import Path
from typing import Any

# Each kind of result, with fields that it has had since format 1.
_RESULT_FIELDS = {
    "result.json": {"protocol", "refitted", "models", "versions"},
    "audit.json": {"kind", "passed", "zip_sha256", "checks"},
    "standings.json": {"kind", "passed", "entries"},
    "comparison.json": {"refitted", "against", "models", "differences"},
    "explanation.json": {"attribution", "patterns", "perturbation"},
    "study.json": {"datasets", "tables", "runs"},
}
# What each file that can lie beside a result holds.
_SIGNATURES = {
    "report.html": rb"</main>\s*<footer>[^<]*</footer>\s*</body>",
    "predictions.csv": rb"\A(\xef\xbb\xbf)?model,row,subject,session,run,context,label,predicted",
    "standings.csv": rb"\A(\xef\xbb\xbf)?rank,rank_low,rank_high,entry,",
    "junit.xml": rb'<testsuites name="bench"',
    "rows.json": rb'\A\{"result": "[0-9a-f]{64}", "rows":',
    "answers.npy": rb"\A\x93NUMPY",
}
_EXPORT_LINK = re.compile(rb'<a download="([a-z0-9-]+\.[a-z]+)"')


def recognise_output(folder: Path) -> tuple[list[str], list[str]]:
    """The names of bench's files in `folder`, and of the subfolders that belong to its results."""
    files: list[str] = []
    subfolders: list[str] = []
    for name in _RESULT_FIELDS:
        result = _read_result(folder / name)
        if result is None:
            continue
        files.append(name)
        files += [other for other in _companions(name, result) if _has_signature(folder / other)]
        files += [f"reproducers/{check['id']}.npz" for check in result.get("checks", [])]
        subfolders += [run["folder"] for run in result.get("runs", [])]
        subfolders += [entry["name"] for entry in result.get("entries", [])]
    if "report.html" in files:
        exports = _EXPORT_LINK.findall((folder / "report.html").read_bytes())
        files += [f"exports/{name.decode()}" for name in exports]
    return [name for name in files if (folder / name).is_file()], subfolders


def _read_result(path: Path) -> dict[str, Any] | None:
    try:
        result = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    if isinstance(result, dict) and "format" in result and _RESULT_FIELDS[path.name] <= result.keys():
        return result
    return None


def _companions(name: str, result: dict[str, Any]) -> list[str]:
    """The files that were written with this result."""
    companions = ["report.html"]
    if name == "result.json":
        # `bench score` fits no folds. A predictions.csv beside its result is what it was given.
        was_run = any(model.get("folds") for model in result["models"].values())
        companions.append("predictions.csv" if was_run else "rows.json")
    if name == "audit.json":
        companions.append("junit.xml")
        if any(check["id"] == "score" and "score" in check["evidence"] for check in result["checks"]):
            companions += ["answers.npy", "predictions.csv"]
    if name == "standings.json":
        companions += ["junit.xml", "standings.csv"]
    return companions


def _has_signature(path: Path) -> bool:
    return path.is_file() and re.search(_SIGNATURES[path.name], path.read_bytes()) is not None
