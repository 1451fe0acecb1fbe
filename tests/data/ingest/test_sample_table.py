import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recording_files import dropped, labels
from signal_formats import load_file, noise

import bench

RATE, ROWS = 256, 1024
SAMPLES = noise(2, ROWS).round(3)
TIMES = np.arange(ROWS) / RATE
FIRSTS = [0, 300, 700]
MARKER = np.zeros(ROWS, int)
MARKER[FIRSTS] = 1, 2, 1
MUSE = {"timestamps": (1.6e9 + TIMES * 0.9999).round(3), "TP9": SAMPLES[0], "AF7": SAMPLES[1]}
MUSE |= {"Right AUX": SAMPLES[0] / 2, "Marker0": MARKER}


def as_text(columns, separator=",", decimal_mark=".", **dialect):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n", **dialect)
    writer.writerow(columns)
    for row in zip(*columns.values(), strict=True):
        writer.writerow(str(cell).replace(".", decimal_mark) for cell in row)
    return text.getvalue()


def load(folder, text, **options):
    (folder / "a.csv").write_text(text, encoding=options.get("encoding", "utf-8"), newline="")
    return load_file(folder / "a.csv", window=0.5, rate=RATE, **options)


def without(name):
    return {key: column for key, column in MUSE.items() if key != name}


def assert_is_the_recording(windows, classes="121"):
    assert (labels(windows), windows.geometry["eeg"].channels) == (list(classes), ("TP9", "AF7"))
    expected = [SAMPLES[:, first : first + RATE // 2] for first in FIRSTS]
    np.testing.assert_allclose(windows.signal("eeg"), expected, atol=1e-4)


@given(
    separator=st.sampled_from(",;\t|"),
    decimal_mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from(
        ["", "\ufeff", "Pilot study, March\n\n", "Subject,12\nGain,24\n", 'sep=;\n5" cap\n']
    ),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n\n", "{0}{0}\n", "\n{0}{0}{0}\n"]),
)
def test_a_table_as_people_save_it_gives_the_same_windows(
    tmp_path_factory, separator, decimal_mark, quoting, above, line_end
):
    text = as_text(MUSE, separator, decimal_mark, quoting=quoting).replace("\n", line_end.format(separator))
    assert_is_the_recording(load(tmp_path_factory.mktemp("table"), above + text))


@pytest.mark.parametrize(
    "clock",
    [
        {"Time (ms)": 1000 * TIMES},
        {"time": (1.6e12 + 1000 * TIMES).round()},
        {"t": TIMES},
        {"TimeStamp": [f"2024-03-01 12:00:{time:06.3f}" for time in TIMES]},
        {"Time": [f"12:00:{time:06.3f}" for time in TIMES]},
        {"": range(ROWS), "time_s": TIMES},
    ],
)
def test_clocks_of_every_kind_give_the_rate(tmp_path, clock):
    assert_is_the_recording(load(tmp_path, as_text(clock | without("timestamps"))))


def test_units_are_taken_from_the_header_or_from_a_row_below_it(tmp_path):
    columns = {"time": TIMES, "TP9 (mV)": SAMPLES[0] / 1e3, "AF7 [µV]": SAMPLES[1], "marker": MARKER}
    assert_is_the_recording(load(tmp_path, as_text(columns), encoding="cp1252"))
    rows = as_text(columns).partition("\n")[2]
    assert_is_the_recording(load(tmp_path, f"time,TP9,AF7,marker\ns,mV,uV,\n{rows}"))


@pytest.mark.parametrize(
    ("name", "column", "classes"),
    [
        ("event", np.array(["", "a", "b"])[MARKER], "aba"),
        ("event", np.array(["0", "a", "b"])[MARKER], "aba"),
        ("stim", np.array(["", "0", "1"])[MARKER], "010"),
        ("label", np.repeat([0, 1, 0], [300, 400, 324]), "010"),
        ("Condition", np.repeat(["a", "b", "a"], [300, 400, 324]), "aba"),
        ("label", MARKER, "121"),
    ],
)
def test_events_may_be_codes_names_or_a_class_in_every_row(tmp_path, name, column, classes):
    assert_is_the_recording(load(tmp_path, as_text(without("Marker0") | {name: column})), classes)


def test_a_column_of_codes_is_no_eeg_under_any_name_and_can_be_named_as_the_events(tmp_path):
    text = as_text(without("Marker0") | {"cue": MARKER, "gain": np.full(ROWS, 24)})
    assert_is_the_recording(load(tmp_path, text, event_column="cue"))
    assert load(tmp_path, text, label="rest").geometry["eeg"].channels == ("TP9", "AF7")


def test_a_window_over_lost_rows_or_an_empty_cell_is_dropped(tmp_path):
    lines = as_text(MUSE).splitlines(keepends=True)
    del lines[350:374]
    lines[20] = lines[20].replace(f",{SAMPLES[0, 19]},", ",,")
    windows = load(tmp_path, "".join(lines))
    assert dropped(windows) == {"crosses a break": 1, "holds NaN or": 1}
    np.testing.assert_allclose(windows.signal("eeg")[0], SAMPLES[:, 700:828], atol=1e-4)


def test_a_table_without_times_needs_its_rate(tmp_path):
    with pytest.raises(bench.InputError, match=r"no column `time`.*column `sfreq`"):
        load(tmp_path, as_text(without("timestamps")))
    (tmp_path / "rated.csv").write_text("path,subject,sfreq\na.csv,1,256\n")
    assert_is_the_recording(bench.load(tmp_path / "rated.csv", window=0.5, rate=RATE))
    (tmp_path / "rated.csv").write_text("path,subject,sfreq\na.csv,1,128\n")
    assert bench.load(tmp_path / "rated.csv", window=0.5).metadata.onset[1] == pytest.approx(
        300 / 128, abs=0.01
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1600000004,12 uV,1,1,0", "line 1026: `TP9` is '12 uV'"),
        ('1600000004,"1,234",1,1,0', "line 1026: `TP9` is '1,234'. That may be 1234 or 1.234"),
        ("1600000004,1,234,1,1,0", "line 1026 has more cells"),
        ("Total,1,1,1,0", "line 1026: `timestamps` is 'Total'"),
        (",1,1,1,0", "line 1026: `timestamps` is empty"),
        ('1600000004,1,1,1,"0\n1600000005,1,1,1,0"', "line 1026: a cell's quotes do not close"),
    ],
)
def test_a_faulty_row_is_named(tmp_path, row, cause):
    with pytest.raises(bench.InputError, match=cause):
        load(tmp_path, as_text(MUSE) + row)


def test_times_that_a_spreadsheet_rounded_away_are_refused(tmp_path):
    with pytest.raises(bench.InputError, match="spreadsheet may have rounded"):
        load(tmp_path, as_text(MUSE | {"timestamps": ["1.60E+09"] * ROWS}))


def test_openbcis_older_files_have_no_header(tmp_path):
    lines = ["%OpenBCI Raw EEG Data", "%Number of channels = 2", "%Sample Rate = 256.0 Hz"]
    lines += ["%First Column = SampleIndex", "%Last Column = Timestamp "]
    for row, (time, values) in enumerate(zip(TIMES, SAMPLES.T, strict=True)):
        lines.append(f"{row % 256}, {values[0]}, {values[1]}, 0.04, 0.42, 0.24, 12:00:{time:06.3f}")
    windows = load(tmp_path, "\n".join(lines), label="rest")
    np.testing.assert_allclose(np.hstack(windows.signal("eeg")), SAMPLES, atol=1e-4)


def test_a_real_openbci_file_reads_as_numpy_reads_it(tmp_path, real_data):
    path = real_data / "formats" / "openbci_v6.txt"
    (tmp_path / "manifest.csv").write_text(f"path,subject,label\n{path},1,rest\n")
    windows = bench.load(tmp_path / "manifest.csv", window=1, rate=250)
    expected = np.loadtxt(path, delimiter=",", skiprows=5, usecols=range(1, 9)).T
    np.testing.assert_allclose(np.hstack(windows.signal("eeg")), expected, rtol=1e-6)


def test_a_last_row_that_was_cut_off_or_is_a_footer_is_no_sample(tmp_path):
    for last_row in ("16000000", "1600000004.000,12", "Total,0.5"):
        windows = load(tmp_path, as_text(MUSE) + last_row, label="rest", start=1 / RATE)
        assert (len(windows), dropped(windows)) == (7, {})


def test_a_fault_in_the_clock_is_named_even_where_the_rate_is_known(tmp_path):
    with pytest.raises(bench.InputError, match="line 1027: `timestamps` is 'Total'"):
        load(tmp_path, "%Sample Rate = 256 Hz\n" + as_text(MUSE) + "Total,1,1,1,0")


def test_columns_of_text_and_a_row_of_dashes_do_not_hide_the_header(tmp_path):
    notes = {name: ["text"] * ROWS for name in ("who", "where", "cap", "room", "operator", "remark")}
    header, _, rows = as_text(MUSE | notes).partition("\n")
    assert_is_the_recording(load(tmp_path, f"Reference,Cz\n{header}\n-,-,-,,\n{rows}"))


@pytest.mark.parametrize("slip", ["Left", "lfet"])
def test_a_held_class_that_is_mistyped_starts_no_second_trial(tmp_path, slip):
    column = np.repeat(["left", "right", "left"], [300, 400, 324])
    column[150] = slip
    with pytest.raises(bench.InputError, match=f"line 152: `label` changes from 'left' to '{slip}'"):
        load(tmp_path, as_text(without("Marker0") | {"label": column}))


def test_an_emotiv_export_gives_its_electrodes_and_its_markers_values(tmp_path):
    sparse = np.where(MARKER > 0, "{}", "")
    columns = {
        "Timestamp": 1.6e9 + TIMES,
        "EEG.Counter": np.arange(ROWS) % 256,
        "EEG.Interpolated": 0 * MARKER,
    }
    columns |= {"EEG.TP9": SAMPLES[0], "EEG.AF7": SAMPLES[1], "EEG.MarkerHardware": 0 * MARKER}
    for name, values in (
        ("MarkerIndex", range(ROWS)),
        ("MarkerType", [1] * ROWS),
        ("MarkerValueInt", MARKER),
    ):
        columns[name] = list(map(str.format, sparse, values))
    columns["POW.AF7.Theta"] = [value if row % 32 == 0 else "" for row, value in enumerate(SAMPLES[1])]
    title = "title:pilot, start timestamp:1600000000.0, sampling rate:eeg_256;mot_64;pow_8, samples:1024\n"
    assert_is_the_recording(load(tmp_path, title + as_text(columns)))
