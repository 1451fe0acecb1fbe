"""The cache deletes only its own files, and serves nothing damaged or made by other code."""

import os
import shutil
import time

import pytest

import bench

SMALL = "simulated:subjects=3,trials=8,channels=4,optodes=0"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def answers(folder, **options):
    result = bench.run("csp", "loso", SMALL, out=folder / "out", jobs=1, **options)
    return (result.folder / "predictions.csv").read_text()


def test_a_users_files_in_the_cache_folder_are_neither_counted_nor_deleted(cache, tmp_path, monkeypatch):
    names = ["features/mine.npy", f"features/{'a' * 64}.npy", "folds/1/split.json", "downloads/eegmat/a.edf"]
    names += ["windows/.partial-notes", "leases/flat.lock"]
    for name in names:
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).write_text("mine")
        os.utime(cache / name, (1e9, 1e9))
    monkeypatch.setenv("BENCH_CACHE_LIMIT", "0")
    answers(tmp_path)
    state = bench.cache(clear=True, downloads=True)
    assert {path for path in cache.rglob("*") if path.is_file()} == {cache / name for name in names}
    assert not any(state.bytes.values())


DAMAGES = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "partly zeroed": lambda content: content[: len(content) // 2].ljust(len(content), b"\0"),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_any_damaged_file_is_made_again(damage, cache, tmp_path):
    expected = answers(tmp_path)
    sound = shutil.copytree(cache, tmp_path / "sound")
    files = [path.relative_to(sound) for path in sorted(sound.rglob("*")) if path.is_file()]
    one_of_each_sort = {(file.parts[0], file.name): file for file in files}
    for file in one_of_each_sort.values():
        shutil.rmtree(cache)
        shutil.copytree(sound, cache)
        if file.parts[0] != "folds":
            shutil.rmtree(cache / "folds")  # so that the file is needed
        (cache / file).write_bytes(DAMAGES[damage]((sound / file).read_bytes()))
        assert answers(tmp_path) == expected, file


def test_damage_to_a_large_entry_is_seen_though_its_checksum_was_remembered(monkeypatch):
    from bench.core import cache

    monkeypatch.setattr(cache, "_REMEMBER_ABOVE_BYTES", 1000)
    monkeypatch.setattr(cache, "_SETTLED_NANOSECONDS", -1e9)
    entry = cache.CacheEntry("features", "large")
    path = entry.files(lambda folder: (folder / "data").write_bytes(b"1" * 2000)) / "data"
    assert entry.is_stored()
    stat = path.stat()
    while path.stat().st_ctime_ns == stat.st_ctime_ns:
        path.write_bytes(bytes(2000))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert not entry.is_stored()


@pytest.mark.parametrize(
    ("changed", "kinds"),
    [
        ("mne", {"windows", "features", "folds"}),
        ("store.py", {"windows", "features", "folds"}),
        ("trainable.py", {"features", "folds"}),
        ("csp.py", {"features", "folds"}),
    ],
)
def test_keys_follow_our_code_and_the_libraries(changed, kinds, monkeypatch):
    from bench.core import keys
    from bench.core.cache import CacheEntry

    def folders():
        keys.code_digest.cache_clear()
        keys.library_versions.cache_clear()
        return {kind: CacheEntry(kind, "the same inputs").folder for kind in ("windows", "features", "folds")}

    file_digest, version = keys.file_digest, keys.version
    with monkeypatch.context() as patch:
        patch.setattr(keys, "file_digest", lambda path: "new" if path.name == changed else file_digest(path))
        patch.setattr(keys, "version", lambda name: "99" if name == changed else version(name))
        edited = folders()
    assert {kind for kind, folder in folders().items() if folder != edited[kind]} == kinds


def test_a_study_keeps_its_later_datasets_in_a_cache_with_no_room(tmp_path, monkeypatch):
    sources = [SMALL, f"{SMALL},seed=1"]
    loaded = [bench.load(source) for source in sources]
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 60)  # as if each run began long after the loading
    monkeypatch.setenv("BENCH_CACHE_LIMIT", "0")
    (tmp_path / "study.toml").write_text('name = "s"\nmodels = ["mdm"]\n')
    result = bench.study(tmp_path / "study.toml", loaded, out=tmp_path / "out", jobs=1)
    assert (len(result.runs), result.failed) == (2, {})
