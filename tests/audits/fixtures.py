"""Fixtures for the tests that run submissions."""

import os
from contextlib import nullcontext
from functools import cache

import pytest

from bench.audits.profile import COMPETITION
from bench.sandbox.launcher import best_confinement
from bench.submission.sandbox import start_launcher

# The corpus over five seeds, and every decoder from real data: many minutes.
EVERYTHING = bool(os.environ.get("BENCH_TEST_EVERYTHING"))


@cache
def _launcher():
    """One for the whole test process; its fork servers end with it."""
    return start_launcher(best_confinement(trusted=True))


@pytest.fixture
def launcher(monkeypatch):
    """A launcher that has imported torch already, and which `bench.audit` uses too.

    The competition's 21,000 windows take seconds, so its profile is shortened.
    """
    shortened = COMPETITION.model_copy(update={"windows": 700})
    monkeypatch.setattr("bench.audits.running.settings.COMPETITION", shortened)
    monkeypatch.setattr("bench.api.audit.start_launcher", lambda *_, **__: nullcontext(_launcher()))
    monkeypatch.setattr("bench.api.audit.best_confinement", lambda trusted: _launcher().confinement)
    return _launcher()
