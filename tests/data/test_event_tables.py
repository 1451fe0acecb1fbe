import pytest
from recording_files import labels, make_raw, write_manifest

import bench

CLEAN = "onset\tduration\ttrial_type\n1.5\t0\tleft\n4\t0\tright\n6.25\t0\tleft\n"


def load(folder, text, **options):
    (folder / "events.tsv").write_text(text, encoding=options.get("encoding", "utf-8"))
    manifest = write_manifest(folder, [make_raw(seconds=10, events=())], events=["events.tsv"])
    return bench.load(manifest, window=1, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\t", ";").replace(".", ","),
        CLEAN.replace("onset", "Onset (s)").replace("trial_type", "Trial Type"),
        CLEAN.replace("trial_type", "description"),
        CLEAN.replace("left", '"left"').replace("\t0\t", "\tn/a\t"),
        'onset\ttrial_type\tword\n1.5\tleft\t"Hello\n4\tright\tdear\n6.25\tleft\tworld"\n',
    ],
)
def test_events_as_people_save_them_give_the_clean_tables_windows(tmp_path, text):
    windows = load(tmp_path, text)
    assert (labels(windows), windows.metadata.onset.tolist()) == (["left", "right", "left"], [1.5, 4, 6.25])


def test_every_row_is_kept_or_counted(tmp_path):
    windows = load(tmp_path, CLEAN + "\t0\tleft\nn/a\t0\tfeet\n8\t0\tn/a\n99\t0\tleft\n")
    counts = {drop.reason.split(" has ")[-1]: drop.windows for drop in windows.description.dropped}
    assert (counts["no onset"], counts["no trial_type"]) == (2, 1)
    assert len(windows) + sum(counts.values()) == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("onset\ttrial_type\n996\ta\n1,234\tb\n", "line 3: `onset` is '1,234'. That may be 1234 or 1.234"),
        ("onset;trial_type\n996;a\n1.234;b\n", "line 3: `onset` is '1.234'. Its point seems to separate"),
        ("onset\tside\tblock\n1\tleft\t1\n", "which of onset, side, block names the events"),
        ("onset\ttrialtype\tvalue\n1\tleft\t1\n", "If it means `trial_type`"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(bench.InputError, match=message):
        load(tmp_path, text)


def test_the_encoding_reaches_the_events_table(tmp_path):
    assert labels(load(tmp_path, CLEAN.replace("right", "Füße"), encoding="cp1252"))[1] == "Füße"


def test_the_cache_knows_which_table_belongs_to_which_row(tmp_path):
    for name in ("left", "right"):
        (tmp_path / f"{name}.tsv").write_text(f"onset\ttrial_type\n1\t{name}\n")
    raws = [make_raw(seed, seconds=6, events=()) for seed in range(3)]
    for classes in (["left", "right", "left"], ["left", "right", "right"]):
        manifest = write_manifest(tmp_path, raws, ".edf", events=[f"{name}.tsv" for name in classes])
        assert labels(bench.load(manifest)) == classes
