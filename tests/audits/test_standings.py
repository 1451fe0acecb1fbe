"""Ranks and copies, among entries that number or name the classes in ways of their own."""

import numpy as np
import pytest

from bench.audits.result import REQUIRED, AuditResult, CheckResult
from bench.audits.standings import standings
from bench.stats.predictions import Predictions

CLASSES = ("left", "right", "feet")
LABEL = np.tile([0, 1, 2], 40)
SUBJECT = np.repeat(list("abcdef"), 20)
BLANK = np.full(len(LABEL), "")
PROBES = np.random.default_rng(0).integers(3, size=80)


def answers(seed, share_right):
    random = np.random.default_rng(seed)
    return np.where(random.random(len(LABEL)) < share_right, LABEL, random.integers(3, size=len(LABEL)))


def entry(name, predicted, classes=CLASSES, numbers=(0, 1, 2), label=LABEL):
    """`numbers` are those that this entry gives to left, right and feet."""
    numbers = np.array(numbers)
    evidence = {"answers": numbers[PROBES].tolist()}
    checks = [
        CheckResult(id=id, status="pass", summary="", evidence=evidence) for id in REQUIRED["submission"]
    ]
    audit = AuditResult.of("submission", checks, seed=0, zip_sha256=name, settings={"task": {}})
    rows = np.arange(len(label))
    return audit, Predictions(classes, rows, SUBJECT, BLANK, BLANK, BLANK, numbers[label], numbers[predicted])


def table_of(**entries):
    audits = {name: audit for name, (audit, _) in entries.items()}
    predictions = {name: table for name, (_, table) in entries.items()}
    return {each.name: (each.rank, each.near_identical) for each in standings(audits, predictions).entries}


@pytest.mark.parametrize(
    ("classes", "numbers"),
    [
        (("feet", "left", "right"), (1, 2, 0)),
        (("Feet", "Left", "Right"), (1, 2, 0)),
        (("0", "1", "2"), (0, 1, 2)),
    ],
)
def test_the_order_and_spelling_of_an_entrys_classes_change_nothing(classes, numbers):
    good = answers(1, 0.9)
    table = table_of(
        good=entry("good", good),
        copy=entry("copy", good, classes, numbers),
        poor=entry("poor", answers(2, 0.2)),
    )
    assert table == {"good": (1, ["copy"]), "copy": (1, ["good"]), "poor": (3, [])}


def test_an_entry_that_answered_other_windows_takes_no_rank():
    other_windows = np.random.default_rng(3).permutation(LABEL)
    table = table_of(
        good=entry("good", answers(1, 0.9)),
        poor=entry("poor", answers(2, 0.2)),
        other=entry("other", other_windows, label=other_windows),
    )
    assert [table[name][0] for name in ("good", "poor", "other")] == [1, 2, None]
