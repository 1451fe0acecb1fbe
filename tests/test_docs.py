"""The manual's examples work.

A page's blocks run in order in an empty folder. One with a `title` is saved as that file; `bash`, `sh` and
`python` blocks run. `console` blocks need other data, a cluster or minutes, so only their flags are checked.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from bench.cli import app

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    [
        *ROOT.glob("*.md"),
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("reports/README.md"),
        *ROOT.glob("reports/*/README.md"),
    ]
)
pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def blocks(page):
    return re.findall(
        r'^```(\w+)(?: title="(.+)")?\n((?s:.*?))^```', page.read_text(encoding="utf-8"), re.MULTILINE
    )


def commands(text):
    parts = re.split(r"\n|&&", text.replace("\\\n", " "))
    return [words for part in parts if (words := shlex.split(part.removeprefix("$ "), comments=True))]


@pytest.mark.filterwarnings("ignore")
def test_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if page.name == "tutorial.md":  # three of the ten people whom its reader downloads
        Path("recordings").mkdir()
        for recording in request.getfixturevalue("real_data").glob("eegmmidb/S00[123]R04.edf"):
            shutil.copy(recording, "recordings")
    for language, title, text in blocks(page):
        if title:
            Path(title).parent.mkdir(exist_ok=True)
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            done = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
        elif language in ("bash", "sh"):
            for program, *arguments in commands(text):
                assert program == "bench"
                done = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert done.exit_code == 0, f"{arguments}: {done.output}"
    for language, _, text in blocks(page):
        for program, *arguments in commands(text) if language == "console" else ():
            if program == "bench":
                typer.main.get_command(app).commands[arguments[0]].make_context("bench", arguments[1:])


def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
