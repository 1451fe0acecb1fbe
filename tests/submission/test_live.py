"""Real LSL streams on this machine get the answers that files do, and each way of ending is told apart."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from lsl_replay import Replay, listen_to, local_pylsl

import bench
from bench.submission.predicting import live, lsl
from bench.submission.predicting.clock import StreamClock
from tests.submission.cohort import CHANNELS, EVENTS, MODELS, RATE, SECONDS

pytestmark = pytest.mark.usefixtures("one_launcher")


def predict_while(sending, model, source, **arguments):
    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(sending)
        result = bench.predict(model, source, **arguments)
        sent.result()
    return result


@pytest.mark.parametrize("name", MODELS)
def test_a_replayed_file_gets_the_answers_of_the_file(name, cohort):
    expected = bench.predict(cohort.zip(name), cohort.held_out, trusted=True)
    replay = Replay(cohort.microvolts, CHANNELS, RATE, markers=[(0.5, "begin"), *EVENTS])
    news = []
    result = predict_while(
        replay.send, cohort.zip(name), replay.source, duration=SECONDS, listener=news.append
    )
    assert any("'begin' gets no answer" in str(each) for each in news)
    assert (result.ending, result.findings) == ("duration", [])
    assert result.onset.tolist() == expected.onset.tolist()
    np.testing.assert_allclose(result.probability, expected.probability, rtol=0, atol=1e-6)


def marked_by_another_clock(cohort, signal_starts, markers_start, names=("T1", "T2")):
    """The result, and the news, of two markers in 8 s of signal."""
    replay = Replay(cohort.microvolts, CHANNELS, RATE, markers=[], first_stamp=signal_starts)
    news = []

    def send():
        assert replay.marker_outlet.wait_for_consumers(60)
        for (onset, _), name in zip(EVENTS, names, strict=False):
            replay.marker_outlet.push_sample([name], markers_start + onset)
        replay.send(end=9)

    arguments = {"duration": 8, "listener": news.append, "trusted": True}
    return predict_while(send, cohort.zip("pipeline"), replay.source, **arguments), news


@pytest.mark.parametrize("unix_stream", ["signal", "markers"])
def test_unix_time_and_the_clock_of_lsl_may_be_mixed(unix_stream, cohort):
    starts = [time.time(), local_pylsl().local_clock()]
    result, _ = marked_by_another_clock(cohort, *(starts if unix_stream == "signal" else starts[::-1]))
    np.testing.assert_allclose(result.onset, [onset + 0.25 for onset, _ in EVENTS[:2]], atol=0.05)
    assert result.label.tolist() == ["left", "right"]


@pytest.mark.parametrize(
    ("markers_start", "names", "cause"),
    [
        (9000, ("T1", "T2"), "by another clock (2)"),
        (1300, ("T1", "T2"), "2 markers came, but the first is stamped 29"),
        (1000, ("7", "8"), "These came: 7, 8."),
    ],
)
def test_a_run_without_any_answer_fails_and_says_why(markers_start, names, cause, cohort):
    result, news = marked_by_another_clock(cohort, 1000, markers_start, names)
    assert result.has_failed and cause in " ".join(result.findings)
    assert any("by another clock" in each for each in news) == (markers_start == 9000)


def test_answers_are_published_and_written_as_they_come(cohort, tmp_path):
    model, out = cohort.zip("adaptive"), tmp_path / "answers.csv"
    expected = bench.predict(model, cohort.held_out, step=0.5, duration=10, trusted=True)
    in_volts = (1e-6 * cohort.microvolts[::-1]).astype(np.float32)
    replay = Replay(in_volts, [name.upper() for name in CHANNELS[::-1]], RATE, unit="V", kind="float32")
    published, rows_on_disk = [], []

    def send_and_listen():
        inlet = listen_to(f"{replay.name}-answers")
        replay.send(end=11)
        published.extend(inlet.pull_sample(30)[0] for _ in expected.onset)

    def note(news):
        if not isinstance(news, str):
            rows_on_disk.append(len(pd.read_csv(out)))

    arguments = {"step": 0.5, "duration": 10, "out": out, "listener": note, "trusted": True}
    result = predict_while(send_and_listen, model, replay.source, **arguments)
    np.testing.assert_allclose(result.probability, expected.probability, atol=1e-4)
    assert rows_on_disk == list(range(1, 18))
    chosen = [result.classes.index(name) for name in result.predicted]
    np.testing.assert_array_equal(published, np.column_stack([result.onset, chosen, result.probability]))
    assert result.findings == [] and 0 < result.latency.median <= result.latency.longest
    assert "99th percentile" in out.with_suffix(".html").read_text()


def test_a_hybrid_model_reads_two_streams_that_start_apart(cohort):
    expected = bench.predict(cohort.zip("hybrid"), cohort.held_out, step=2, duration=20, trusted=True)
    eeg = Replay(cohort.microvolts[:-2], CHANNELS[:-2], RATE)
    earlier = np.repeat(cohort.microvolts[-2:, :1], 250, axis=1)
    fnirs = Replay(
        np.hstack([earlier, cohort.microvolts[-2:]]), CHANNELS[-2:], RATE, unit="uM", first_stamp=999
    )

    def send():
        eeg.send(end=25)
        fnirs.send(end=28)

    source = f"lsl:{fnirs.name},{eeg.name}"
    result = predict_while(send, cohort.zip("hybrid"), source, step=2, duration=20, trusted=True)
    assert result.onset.tolist() == expected.onset.tolist()
    np.testing.assert_allclose(result.probability, expected.probability, rtol=0, atol=1e-6)


def test_a_gap_costs_the_windows_across_it_and_keeps_later_onsets_true(cohort):
    model = cohort.zip("pipeline")
    expected = bench.predict(model, cohort.held_out, step=1, duration=20, trusted=True)
    replay, news = Replay(cohort.microvolts, CHANNELS, RATE), []

    def send():
        replay.send(end=8.5)
        replay.send(begin=8.54, end=21)

    result = predict_while(
        send, model, replay.source, step=1, duration=20, listener=news.append, trusted=True
    )
    assert set(expected.onset) - set(result.onset) == {7, 8}
    np.testing.assert_allclose(result.probability[-5:], expected.probability[-5:], atol=1e-5)
    assert result.finding_codes == ["gaps", "dropped-windows"]
    assert any("has a gap of 0.04 s" in str(each) for each in news)


@pytest.mark.parametrize("recovers", [True, False])
def test_a_dropped_connection_keeps_every_answer(recovers, cohort, tmp_path, monkeypatch):
    monkeypatch.setattr(live, "SILENT_SECONDS", 2.0)
    replay = Replay(cohort.microvolts, CHANNELS, RATE, recovers=recovers)

    def drop_after_the_last(news):
        if not isinstance(news, str) and news.onset == 3:
            replay.close()

    arguments = {"step": 1, "out": tmp_path / "a.csv", "listener": drop_after_the_last, "trusted": True}
    result = predict_while(lambda: replay.send(end=5.5), cohort.zip("pipeline"), replay.source, **arguments)
    assert (result.ending, result.cut_short, result.finding_codes) == ("lost", True, ["stream-lost"])
    assert pd.read_csv(tmp_path / "a.csv").onset.tolist() == [0, 1, 2, 3]


def test_ctrl_c_ends_the_command_with_every_answer_and_a_page(cohort, tmp_path):
    replay = Replay(cohort.microvolts, CHANNELS, RATE)
    arguments = ["predict", cohort.zip("xdawn"), replay.source, "--step", "1", "--out", "a.csv", "--trusted"]
    # A shell may start the tests with Ctrl-C ignored, which their children would inherit.
    command = (
        "import signal, bench.cli; signal.signal(signal.SIGINT, signal.default_int_handler); bench.cli.main()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", command, *arguments], cwd=tmp_path, stdout=-1, text=True
    ) as process:
        replay.send(end=5.5)
        shown = [process.stdout.readline() for _ in range(3)]
        process.send_signal(signal.SIGINT)
        report = process.stdout.read()
    assert process.returncode == 0 and "stopped with Ctrl-C" in report
    assert all("latency" in line for line in shown)
    assert pd.read_csv(tmp_path / "a.csv").onset.tolist() == [1, 2, 3]
    assert (tmp_path / "a.html").is_file()


def test_a_missing_stream_or_channel_is_named_and_earlier_answers_stay(cohort, tmp_path, monkeypatch):
    out = tmp_path / "a.csv"
    bench.predict(cohort.zip("pipeline"), cohort.held_out, out=out, trusted=True)
    earlier = out.read_bytes()
    replay = Replay(cohort.microvolts[1:], CHANNELS[1:], RATE)
    with pytest.raises(bench.InputError, match=f"{replay.name} has no channel Fp1, .* It has: Fp2"):
        bench.predict(cohort.zip("pipeline"), replay.source, out=out)
    with pytest.raises(bench.InputError, match="--events needs a stream of markers"):
        bench.predict(cohort.zip("pipeline"), replay.source, events="T1", out=out)
    monkeypatch.setattr(lsl, "FIND_SECONDS", 0.3)
    with pytest.raises(bench.InputError, match="No LSL stream called nobody"):
        bench.predict(cohort.zip("pipeline"), "lsl:nobody", out=out)
    assert out.read_bytes() == earlier


def lost_samples(stamps, chunk=25):
    clock = StreamClock(250)
    chunks = np.split(stamps, range(chunk, len(stamps), chunk))
    return [lost for each in chunks for lost, _ in clock.split_at_gaps(each) if lost], clock


def test_jitter_and_drift_are_no_gap_but_a_longer_loss_is():
    jitter = np.repeat(np.random.default_rng(0).uniform(0, 0.3, 400), 25)
    stamps = np.arange(10_000) / 250.5 + jitter
    assert lost_samples(stamps)[0] == []
    stamps[5000:] += 2
    [lost], _ = lost_samples(stamps)
    assert 400 < lost <= 500


def test_computed_timestamps_show_one_lost_sample_and_place_a_marker_exactly():
    lost, clock = lost_samples(7 + np.delete(np.arange(2000), [600, 1203, 1204]) / 250, chunk=333)
    assert (lost, clock.count) == ([1, 2], 2000)
    assert (clock.seconds_at(12.345), clock.stamp_at(5.345)) == pytest.approx((5.345, 12.345))
    assert clock.seconds_at(15.1) is None


def test_a_marker_on_a_sample_stays_there_despite_the_noise_of_clocks():
    clock, odd_sample = StreamClock(256), 49 / 256  # at 128 Hz, a microsecond decides where its window starts
    assert clock.tidied(odd_sample - 3e-6) == clock.tidied(odd_sample + 3e-6) == round(odd_sample, 6)
    assert clock.tidied(0.193) == 0.193
