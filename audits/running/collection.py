"""Audits of one model or of many, each in a folder of its own: what is kept, and the ranking."""

import re
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from bench.audits.probes.long_run import BUDGET_SHARE
from bench.audits.result import REQUIRED, AuditResult, CheckResult
from bench.audits.running.preparation import Unusable
from bench.audits.running.runner import FinishedAudit, examine, was_scored
from bench.audits.running.settings import AuditSettings
from bench.audits.schedule import Cores
from bench.audits.standings import Standings, standings
from bench.audits.submission.registry import scope_of
from bench.core.errors import InputError
from bench.core.hashing import digest
from bench.core.keys import make_key
from bench.core.output import keep_subfolder, output_folder, remove_earlier_result
from bench.results.predictions_file import read_predictions
from bench.sandbox.archive import content_digest
from bench.sandbox.environment import hugging_face_cache
from bench.sandbox.launcher import Launcher
from bench.stats.predictions import Predictions
from bench.submission.model_file import ModelFile
from bench.submission.project_modules import project_roots

Progress = Callable[[AuditResult, bool], None]  # a finished audit, and whether it was found already done
PREDICTIONS = "predictions.csv"


@dataclass(frozen=True)
class Auditor:
    settings: AuditSettings
    launcher: Launcher
    cores: Cores
    write: Callable[[FinishedAudit, Path], None]  # puts an audit's files into a folder

    def audit_one(self, file: ModelFile, out: str | Path | None) -> AuditResult:
        try:
            return self._audit(file, out, alone=True).result
        finally:
            self.cores.cancel()

    def audit_many(self, files: Sequence[ModelFile], folder: Path, progress: Progress | None) -> Standings:
        """Audit each in a subfolder of the open output `folder`, unless that holds its audit already."""
        remove_earlier_result(folder)  # its audits are about to be replaced
        named = _named(files)
        finished: dict[str, FinishedAudit] = {}
        with ThreadPoolExecutor(self.cores.count) as threads:
            running = {threads.submit(self._resume, named[name], folder / name): name for name in named}
            try:
                for future in as_completed(running):
                    name = running[future]
                    finished[name], was_kept = future.result()
                    if progress:
                        progress(finished[name].result, was_kept)
            finally:
                threads.shutdown(wait=False, cancel_futures=True)
                self.cores.cancel()
        results = {name: finished[name].result for name in named}
        tables = {name: finished[name].predictions for name in named}
        return standings(results, {name: table for name, table in tables.items() if table is not None})

    def _resume(self, file: ModelFile, folder: Path) -> tuple[FinishedAudit, bool]:
        kept = self._kept(file, folder)
        if kept is None:
            return self._audit(file, folder, alone=False), False
        keep_subfolder(folder)
        return kept, True

    def _audit(self, file: ModelFile, out: str | Path | None, alone: bool) -> FinishedAudit:
        writes = [PREDICTIONS] if self.settings.data else []
        with output_folder(out, "audit", reads=[file.path], writes=writes) as folder:
            remove_earlier_result(folder)  # an earlier verdict must not outlive an audit that is cut short
            try:
                fingerprint = self._fingerprint(file)
                finished = examine(file, self.settings, self.launcher, folder, self.cores)
                finished.result.settings["fingerprint"] = fingerprint
            except Exception as error:
                # Any other InputError is of this machine or of --out, and would meet every model.
                if alone or (isinstance(error, InputError) and not isinstance(error, Unusable)):
                    raise
                finished = FinishedAudit(self._unfinished(file, error))
            self.write(finished, folder)
        return finished

    def _unfinished(self, file: ModelFile, error: Exception) -> AuditResult:
        """An audit without a verdict, for a file that stopped its own. It is never kept."""
        reason = (
            str(error) if isinstance(error, Unusable) else f"The audit met {type(error).__name__}: {error}"
        )
        reason = reason[:1000].encode(errors="replace").decode()
        checks = [
            CheckResult(id=name, status="skip", summary=reason, scope=scope_of(name))
            for name in REQUIRED["submission"]
        ]
        data = self.settings.data
        description = data.description.model_dump(mode="json") if data else None
        return AuditResult.of(
            "submission", checks, name=file.title, seed=self.settings.seed, data=description
        )

    def _fingerprint(self, file: ModelFile) -> str:
        """A key to all that an audit depends on. With a user's check, which may read anything, it is new."""
        settings = self.settings
        if settings.own_checks:
            return uuid.uuid4().hex
        python = self.launcher.program.python
        installed = sorted(path.name for folder in python.libraries for path in folder.glob("*.dist-info"))
        others = sorted(hugging_face_cache().glob("models--*/blobs/*"))
        if file.format != "zip":
            others += _files_beside(file)
        return make_key(
            [content_digest(file.path), file.name, settings.unit],
            [] if file.format == "zip" else project_roots(file.path.resolve().parent),
            installed,
            [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in others],
            settings.data.description.sha256 if settings.data else None,
            repr(sorted(settings.source_options.items())),
            [settings.claim, settings.seed, settings.long_run_seconds, asdict(settings.limits)],
            [settings.geometry, settings.classes, settings.profile_for(file).model_dump(), python.executable],
        )

    def _kept(self, file: ModelFile, folder: Path) -> FinishedAudit | None:
        """The audit in `folder`, if it is whole and nothing that it depends on has changed."""
        try:
            result = AuditResult.model_validate_json((folder / "audit.json").read_bytes())
            if result.settings.get("fingerprint") != self._fingerprint(file):
                return None
            if result.settings.get("modules"):  # of its project, which the fingerprint does not cover
                return None
            if not (folder / "report.html").is_file() or not _fits(result, self.settings.seconds):
                return None
            return FinishedAudit(result, _saved_predictions(result, folder) if was_scored(result) else None)
        except (OSError, ValidationError, InputError, ValueError):
            return None


def _files_beside(file: ModelFile) -> list[Path]:
    members = file.members()
    inside = [path for member in members if member.is_dir() for path in sorted(member.rglob("*.py"))]
    return [path for path in (*members, *inside) if path.is_file()]


def _fits(result: AuditResult, timeout: float) -> bool:
    """Another budget changes nothing for an audit that used well under both."""
    earlier = result.settings["timeout"]
    if earlier == timeout:
        return True
    long_run_limit = BUDGET_SHARE * min(earlier, timeout)
    return not result.settings["out_of_time"] and result.settings["budget_spent"] < long_run_limit


def _saved_predictions(result: AuditResult, folder: Path) -> Predictions:
    """The answers of a kept audit, with the classes numbered as in its data."""
    assert result.data is not None
    classes = tuple(result.data["classes"])
    (table,) = read_predictions(folder / PREDICTIONS).models.values()
    codes = np.array([classes.index(name) for name in table.classes])
    return replace(table, classes=classes, label=codes[table.label], predicted=codes[table.predicted])


def _named(files: Sequence[ModelFile]) -> dict[str, ModelFile]:
    """A distinct folder name for each. Files of one stem are told apart by their suffix, or their folder."""
    named: dict[str, ModelFile] = {}
    for file in files:
        path = file.path.resolve()
        namesakes = [
            other.path.resolve() for other in files if _stem(other).casefold() == _stem(file).casefold()
        ]
        parts = [_stem(file)]
        if len({other.parent for other in namesakes}) > 1:
            parts.insert(0, path.parent.name)
        elif len(namesakes) > 1:
            parts.append(path.suffix.removeprefix("."))
        name = base = re.sub(r"[^\w-]", "_", "-".join(parts))[:100]
        while name.casefold() in map(str.casefold, named):
            name = f"{base}-{digest(name, str(file))[:6]}"
        named[name] = file
    return named


def _stem(file: ModelFile) -> str:
    stem = file.path.resolve().stem
    return f"{stem}-{file.name}" if file.name else stem
