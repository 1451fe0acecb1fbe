import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recording_files import dropped, labels, make_raw, write_manifest
from signal_formats import load_file, noise, write_edf

import bench
from bench.data.ingest.triggers import decode

RATE = 100


def trigger_line(codes, held, idle=0):
    """A code each second from 1 s on."""
    line = np.zeros(RATE * (len(codes) + 1), int)
    for number, code in enumerate(codes, 1):
        line[number * RATE : number * RATE + (RATE if held else 5)] = code
    return line | idle


def with_line(folder, line, name="Status", suffix=".bdf"):
    signals = {"C3": noise(1, len(line))[0], name: line}
    return write_edf(folder / f"a{suffix}", signals, range(len(line) // RATE))


def cut(path):
    windows = load_file(path, window=0.5, rate=RATE)
    return labels(windows), windows.metadata.onset.tolist()


def test_codes_that_step_down_without_returning_to_zero_are_events(tmp_path):
    path = with_line(tmp_path, trigger_line([1, 2, 3, 1, 3, 2], held=True))
    assert cut(path) == (list("123132"), [1, 2, 3, 4, 5, 6])


def test_bits_that_settle_a_sample_apart_make_one_event(tmp_path):
    line = trigger_line([3, 6, 3], held=False)
    line[[100, 204]] = 1, 4
    assert cut(with_line(tmp_path, line)) == (list("363"), [1, 2, 3])


@pytest.mark.parametrize("held", [False, True])
def test_unused_lines_that_idle_high_are_no_part_of_a_code(tmp_path, held):
    line = trigger_line([1, 2, 1, 2], held, idle=0xFF00)
    line[150:] += 0x10000  # BioSemi's own status
    assert cut(with_line(tmp_path, line)) == (list("1212"), [1, 2, 3, 4])


@pytest.mark.parametrize("name", ["MARKER", "MarkerValueInt", "Trigger", "STI 014"])
def test_a_marker_channel_that_an_edf_declares_as_microvolts_gives_events(tmp_path, name):
    path = with_line(tmp_path, trigger_line([1, 20, 300], held=False), name, ".edf")
    assert cut(path) == (["1", "20", "300"], [1, 2, 3])


def test_a_trigger_channel_at_a_lower_rate_is_not_smeared(tmp_path):
    signals = {"C3": noise(1, 400)[0], "Marker": trigger_line([5, 9, 5], held=False)[::5]}
    assert cut(write_edf(tmp_path / "a.edf", signals, range(4))) == (list("595"), [1, 2, 3])


def test_codes_that_an_export_rounded_down_are_restored(tmp_path):
    raw = make_raw(names=["C3", "Trigger"], seconds=8, rate=RATE, events=(), types=["eeg", "stim"])
    raw[1, :] = trigger_line(range(1, 8), held=False)
    assert labels(bench.load(write_manifest(tmp_path, [raw], ".edf"), window=0.5)) == list("1234567")


def test_a_code_that_is_on_at_the_first_sample_counts_only_if_it_is_whole(tmp_path):
    line = trigger_line([1, 2, 1, 2], held=True)[RATE:]
    assert cut(with_line(tmp_path, line)) == (list("1212"), [0, 1, 2, 3])
    windows = load_file(with_line(tmp_path, np.r_[line[70:], [0] * 70]), window=0.5)
    assert (labels(windows), dropped(windows)) == (list("212"), {"its trigger began": 1})


def test_several_lines_are_all_read_and_told_apart_where_their_codes_are_alike(tmp_path):
    raw = make_raw(names=["C3", "STI 001", "STI 002"], seconds=4, rate=RATE, events=())
    raw[1, :], raw[2, :] = trigger_line([5, 0, 5], held=False), trigger_line([0, 5, 0], held=False)
    windows = bench.load(write_manifest(tmp_path, [raw]), window=0.5)
    assert labels(windows) == ["STI 001/5", "STI 002/5", "STI 001/5"]


def test_an_analogue_channel_with_a_triggers_name_gives_no_events(tmp_path):
    raw = make_raw(names=["C3", "Stim current"])
    assert labels(bench.load(write_manifest(tmp_path, [raw]))) == ["left", "right"] * 2


@settings(max_examples=300)
@given(
    st.lists(st.integers(1, 255), min_size=3, max_size=30),
    st.booleans(),
    st.sampled_from([0, 0xFF00]),
    st.sampled_from([250, 2048]),
    st.integers(0, 10_000),
)
def test_the_decoder_returns_the_codes_that_were_sent(codes, held, idle, rate, seed):
    random = np.random.default_rng(seed)
    if held:  # a held line cannot show a code twice in a row
        codes = [code for code, before in zip(codes, [0, *codes], strict=False) if code != before]
    onsets = np.cumsum(random.integers(rate // 2, 2 * rate, len(codes)))
    line = np.zeros(onsets[-1] + rate, int)
    for onset, code in zip(onsets, codes, strict=True):
        line[onset : None if held else onset + random.integers(rate // 50, rate // 10)] = code
    late_bits = random.integers(0, 256)
    line[1:] = (line[1:] & ~late_bits) | (line[:-1] & late_bits)
    pulses = decode(line | idle, rate)
    assert [pulse.code for pulse in pulses] == codes
    assert set(np.array([pulse.first for pulse in pulses]) - onsets) <= {0, 1}


@pytest.mark.parametrize(
    ("levels", "codes"),
    [
        ([(0, 50), (1, 1), (0, 50), (2, 1), (0, 50)], [1, 2]),  # a program's markers last one sample
        ([(0, 50), (1, 1), (2, 1), (0, 50)], [1, 2]),
        ([(0, 50), (1, 1), (3, 1), (2, 1), (0, 50)], [3]),  # two samples long, and one bit is late
        ([(0, 50), (3, 99), (0, 1), (3, 99)], [3, 3]),
        ([(255, 99), (1, 5), (255, 99), (2, 5), (255, 99)], [1, 2]),  # the port rests at 255
        ([(8, 99), (9, 5), (8, 99), (10, 5), (8, 99)], [1, 2]),  # one line is stuck
        ([(0xF0, 50), (0xF1, 400), (0xF0, 50), (0xF2, 400)], [1, 2]),
        ([(0, 3), (0xFF00, 99), (0xFF01, 5), (0xFF00, 99), (0xFF02, 5), (0xFF00, 99)], [1, 2]),
        ([(1, 400), (3, 400), (1, 400), (3, 400)], [1, 3, 1, 3]),  # held codes that share a bit
        ([(200, 400), (201, 400), (200, 400)], [200, 201, 200]),
        ([(7, 500)], []),
        ([(0, 10), (7, 500)], [7]),
        ([(0, 2), (1, 20)] * 9 + [(0, 2), (2, 20)], [1] * 9 + [2]),  # an oddball series, reset only briefly
    ],
)
def test_lines_with_known_answers(levels, codes):
    assert [pulse.code for pulse in decode(np.repeat(*zip(*levels, strict=True)), RATE)] == codes


def test_a_line_of_any_name_can_be_named_as_the_events(tmp_path):
    path = with_line(tmp_path, trigger_line([4, 8], held=False), "POL DC09", ".edf")
    with pytest.raises(bench.InputError, match="--event-column"):
        load_file(path)
    assert labels(load_file(path, event_column="pol dc09", window=0.5)) == ["4", "8"]
