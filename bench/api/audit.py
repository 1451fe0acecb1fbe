"""`bench.audit`: audit one submission, or rank many."""

import math
import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ValidationError

from bench.api.audit_files import write_audit
from bench.audits.result import AuditResult
from bench.audits.submission.registry import CHECKS
from bench.audits.submission.runner import AuditSettings, Check, examine
from bench.core.errors import InputError
from bench.core.files import atomic, write_text
from bench.core.hashing import digest
from bench.core.keys import make_key
from bench.core.output import keep_subfolder, output_folder, remove_earlier_result
from bench.core.plugins import resolve
from bench.report.render.html import write_report
from bench.report.render.junit import junit_xml
from bench.results.spreadsheet import csv_text, write_predictions
from bench.sandbox.archive import content_digest
from bench.sandbox.launcher import Launcher, best_confinement
from bench.sandbox.limits import GIB, Limits
from bench.stats.predictions import Predictions
from bench.submission.sandbox import ENTRY, start_launcher
from bench.submission.task import task_of_windows

if TYPE_CHECKING:
    from bench.audits.standings import Standings
    from bench.data.sources import Data

Progress = Callable[[AuditResult, bool], None]  # a finished audit, and whether it was found already done
_ANSWERS = "answers.npy"


def audit(
    submissions: str | Path | Sequence[str | Path],
    data: "Data | None" = None,
    *,
    claim: float | None = None,
    timeout: float = 3600.0,
    memory: float = 8.0,
    trusted: bool = False,
    checks: Sequence[str | Check] = (),
    seed: int = 0,
    out: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> "AuditResult | Standings":
    """Audit a ZIP or a submission folder, and write audit.json, report.html and junit.xml to `out`.

    A list of ZIPs, or a folder of them, gives `Standings`: each is audited in a folder of its own, within
    `timeout` seconds and `memory` GiB, and audits that are already in `out` are kept if nothing changed.
    `checks` are the user's own, as functions or names. `options` shape `data`, as in `bench.load`.
    """
    sources, several = _sources(submissions)
    _check_arguments(data, claim, timeout, memory, several, options)
    if seed < 0:
        raise InputError(f"--seed {seed} is not usable. Give 0 or more.")
    settings = AuditSettings(
        None, claim, seed, timeout, Limits(memory=int(memory * GIB)), _own_checks(checks)
    )
    with start_launcher(best_confinement(trusted)) as launcher:  # it imports torch while the data loads
        if data is not None:
            from bench.data.sources import load

            windows = load(data, **options)
            settings = replace(settings, data=windows, task=task_of_windows(windows))
        if not several:
            return _audit_one(sources[0], settings, launcher, out)
        with output_folder(out, "standings") as folder:
            remove_earlier_result(folder)  # its audits are about to be replaced
            audits = {}
            for name, source in _named(sources).items():
                kept = _finished(folder / name, _fingerprint(source, settings), timeout)
                audits[name] = kept or _audit_one(source, settings, launcher, folder / name)
                keep_subfolder(folder / name)
                if progress:
                    progress(audits[name], kept is not None)
            return _rank(audits, settings, folder)


def _sources(submissions: str | Path | Sequence[str | Path]) -> tuple[list[Path], bool]:
    """The ZIPs and submission folders that are meant, and whether they were given as a collection."""
    given = [submissions] if isinstance(submissions, str | Path) else list(submissions)
    sources: list[Path] = []
    for path in (Path(text).expanduser() for text in given):
        if path.is_file() or (path / ENTRY).is_file():
            sources.append(path)
        elif not path.is_dir():
            raise InputError(f"{path} does not exist. Give a ZIP, a submission's folder or a folder of ZIPs.")
        elif zips := [
            p for p in path.iterdir() if p.suffix.lower() == ".zip" and p.is_file() and p.name[0] != "."
        ]:
            sources += sorted(zips)
        else:
            raise InputError(f"{path} holds neither a {ENTRY} nor any ZIP. Check the path.")
    if not sources:
        raise InputError("There is nothing to audit. Give at least one ZIP.")
    several = not isinstance(submissions, str | Path) or sources != [Path(submissions).expanduser()]
    return list({path.resolve(): path for path in sources}.values()), several


def _check_arguments(
    data: object, claim: float | None, timeout: float, memory: float, several: bool, options: dict[str, Any]
) -> None:
    if data is None and (needing := ["claim"] * (claim is not None) + list(options)):
        raise InputError(f"--{needing[0].replace('_', '-')} needs --data. Name the windows to score on.")
    if claim is not None and several:
        raise InputError("A claim belongs to one submission. Audit that ZIP alone to verify it.")
    if claim is not None and not 0 <= claim <= 1:
        raise InputError(f"The claim is {claim:g}, but a score lies between 0 and 1. Write 38% as 0.38.")
    if not 0 < timeout < math.inf:
        raise InputError(f"The timeout is {timeout:g}. Give a positive number of seconds.")
    if not 1 <= memory <= 2**20:
        raise InputError(f"The memory limit is {memory:g} GiB. Give at least 1, which torch alone may need.")


def _own_checks(checks: Sequence[str | Check]) -> dict[str, Check]:
    """Users' checks by id: the function's or entry point's name, with hyphens."""
    found: dict[str, Check] = {}
    for given in [checks] if isinstance(checks, str) else checks:
        function = resolve("check", given, CHECKS) if isinstance(given, str) else given
        name = given.rpartition(":")[2] if isinstance(given, str) else getattr(given, "__name__", "check")
        name = name.replace("_", "-")
        if not callable(function):
            raise InputError(
                f"{given} is not a function. A check takes an Examination and gives a CheckResult."
            )
        if name.lower() in CHECKS or name in found:
            raise InputError(f"A check named {name!r} runs already. Give your own another name.")
        found[name] = function
    return found


def _named(sources: Sequence[Path]) -> dict[str, Path]:
    """A distinct folder name for each source. ZIPs of one name are told apart by the folders they lie in."""
    stems = [path.resolve().stem.casefold() for path in sources]
    named: dict[str, Path] = {}
    for path, stem in zip(sources, stems, strict=True):
        parts = [path.resolve().parent.name] * (stems.count(stem) > 1) + [path.resolve().stem]
        name = base = re.sub(r"[^\w-]", "_", "-".join(parts))
        while name.casefold() in map(str.casefold, named):
            name = f"{base}-{digest(name, str(path))[:6]}"
        named[name] = path
    return named


def _fingerprint(source: Path, settings: AuditSettings) -> str:
    """A key to all that an audit depends on. With a user's check, which may read anything, it is new."""
    if settings.own_checks:
        return uuid.uuid4().hex
    data = settings.data.description.sha256 if settings.data else None
    return make_key(content_digest(source), data, settings.claim, settings.seed, asdict(settings.limits))


def _finished(folder: Path, fingerprint: str, timeout: float) -> AuditResult | None:
    try:
        result = AuditResult.model_validate_json((folder / "audit.json").read_bytes())
    except (OSError, ValidationError):
        return None
    whole = (folder / "report.html").is_file() and (folder / _ANSWERS).is_file() == _was_scored(result)
    # Another budget changes nothing for an audit that fits in both.
    fits = result.settings.get("timeout") == timeout or (
        not result.settings.get("out_of_time") and result.seconds <= timeout
    )
    return result if whole and fits and result.settings.get("fingerprint") == fingerprint else None


def _was_scored(result: AuditResult) -> bool:
    score = result.check("score")
    return score is not None and "score" in score.evidence


def _audit_one(
    source: Path, settings: AuditSettings, launcher: Launcher, out: str | Path | None
) -> AuditResult:
    scored_files = ("predictions.csv", _ANSWERS) if settings.data else ()
    with output_folder(out, "audit", reads=[source], writes=scored_files) as folder:
        remove_earlier_result(folder)
        fingerprint = _fingerprint(source, settings)
        result, answers = examine(source, settings, launcher, folder)
        result.settings["fingerprint"] = fingerprint
        if settings.data and answers is not None and _was_scored(result):
            with atomic(folder / _ANSWERS) as draft:
                np.save(draft, answers)
            table = Predictions.of(settings.data.metadata, np.arange(len(answers)), answers)
            write_predictions(folder / "predictions.csv", table.classes, {source.stem: table})
        write_audit(result, folder)
    return result


def _rank(audits: dict[str, AuditResult], settings: AuditSettings, folder: Path) -> "Standings":
    from bench.audits.standings import standings

    predictions = {
        name: Predictions.of(data.metadata, np.arange(len(data)), np.load(folder / name / _ANSWERS))
        for name, result in audits.items()
        if (data := settings.data) and _was_scored(result)
    }
    table = standings(audits, predictions)
    write_text(folder / "standings.json", table.model_dump_json(indent=2) + "\n")
    write_text(folder / "standings.csv", csv_text(table.rows()))
    write_text(folder / "junit.xml", junit_xml(*audits.values()))
    write_report(table, folder)
    table.folder = folder
    return table
