"""Writers of small signal files, each after its format's specification and without the product's readers."""

import struct

import numpy as np

import bench


def load_file(path, label="", events_file="", **options):
    """The windows of one signal file."""
    manifest = path.parent / "manifest.csv"
    manifest.write_text(f"path,subject,label,events\n{path.name},1,{label},{events_file}\n", encoding="utf-8")
    return bench.load(manifest, **options)


def noise(channels, samples, seed=0):
    """10 µV of it."""
    return np.random.default_rng(seed).normal(0, 10, (channels, samples))


def write_edf(path, signals, record_starts, annotations=None, encoding="utf-8", resolution=0.5):
    """EDF or BDF with records of 1 s. `signals` are µV by name, and `annotations` (time, text)."""
    width = 3 if path.suffix == ".bdf" else 2
    records = len(record_starts)
    columns = []  # label, physical units per digit, bytes of each record
    for name, values in signals.items():
        step = 1 if name == "Status" else resolution
        digits = np.round(np.asarray(values) / step).astype("<i4")
        columns.append((name, step, digits.view("u1").reshape(-1, 4)[:, :width].reshape(records, -1)))
    kind = ""
    if annotations is not None:
        lists = [f"+{start}\x14\x14\0" for start in record_starts]
        for number, (time, text) in enumerate(annotations):
            lists[number % records] += f"+{time}\x14{text}\x14\0"
        content = b"".join(text.encode(encoding).ljust(60 * width, b"\0") for text in lists)
        name = path.suffix[1:].upper()
        columns.append((f"{name} Annotations", 1, np.frombuffer(content, "u1").reshape(records, -1)))
        kind = name + ("+C" if np.allclose(np.diff(record_starts), 1) else "+D")
    top = 1_000_000 if width == 3 else 30_000
    fields = [("X X X X", 80), ("Startdate X X X X", 80), ("01.01.20", 8), ("10.00.00", 8)]
    fields += [(256 * (len(columns) + 1), 8), (kind, 44), (records, 8), (1, 8), (len(columns), 4)]
    by_signal = [
        (name, "", "uV", round(-top * step), round(top * step), -top, top, "", data.shape[1] // width, "")
        for name, step, data in columns
    ]
    for index, size in enumerate((16, 80, 8, 8, 8, 8, 8, 80, 8, 32)):
        fields += [(entry[index], size) for entry in by_signal]
    header = "".join(str(value).ljust(size) for value, size in fields).encode("ascii")
    version = b"\xffBIOSEMI" if width == 3 else b"0       "
    path.write_bytes(version + header + np.hstack([data for _, _, data in columns]).tobytes())
    return path


def write_snirf(path, channels, times, stimuli, distance=30.0, unit=None, **tags):
    """`channels` are by (optode pair, wavelength index or label such as "HbO"), and `stimuli` by name."""
    import h5py

    with h5py.File(path, "w") as file:
        file["formatVersion"] = "1.1"
        for name, value in ({"SubjectID": "1", "LengthUnit": "mm", "TimeUnit": "s"} | tags).items():
            file[f"nirs/metaDataTags/{name}"] = value
        file["nirs/data1/time"] = times
        file["nirs/data1/dataTimeSeries"] = np.column_stack(list(channels.values()))
        for number, (pair, measure) in enumerate(channels, 1):
            entry = {"sourceIndex": pair, "detectorIndex": pair, "dataTypeIndex": 1}
            if isinstance(measure, str):
                entry |= {"dataType": 99999, "dataTypeLabel": measure, "wavelengthIndex": 1}
            else:
                entry |= {"dataType": 1, "wavelengthIndex": measure}
            if unit:
                entry["dataUnit"] = unit
            for name, value in entry.items():
                file[f"nirs/data1/measurementList{number}/{name}"] = value
        sources = np.array([[3.0 * distance * pair, 0, 0] for pair in range(len(channels))])
        file["nirs/probe/wavelengths"] = [760.0, 850.0]
        file["nirs/probe/sourcePos3D"] = sources
        file["nirs/probe/detectorPos3D"] = sources + np.array([0, distance, 0])
        for number, (name, onsets) in enumerate(stimuli.items(), 1):
            file[f"nirs/stim{number}/name"] = name
            file[f"nirs/stim{number}/data"] = [[onset, 0.0, 1.0] for onset in onsets]
    return path


def write_xdf(path, *streams):
    """Each stream is a dict of name, type, rate, stamps and values (a row each), and perhaps of its channels
    (label, unit, type) and of the offset that takes its clock to the recorder's."""

    def counted(number):
        return struct.pack("<BI", 4, number)

    def chunk(tag, content):
        return counted(len(content) + 2) + struct.pack("<H", tag) + content

    def xml(**fields):
        return "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())

    chunks = [b"XDF:", chunk(1, xml(info=xml(version="1.0")).encode())]
    for number, stream in enumerate(streams, 1):
        stream_id, rows = struct.pack("<I", number), stream["values"]
        is_text = isinstance(rows[0][0], str)
        channels = [
            xml(channel=xml(label=label, unit=unit, type=kind))
            for label, unit, kind in stream.get("channels", [])
        ]
        header = xml(
            name=stream["name"],
            type=stream["type"],
            channel_count=len(rows[0]),
            nominal_srate=stream["rate"],
            channel_format="string" if is_text else "double64",
            desc=xml(channels="".join(channels)),
        )
        chunks.append(chunk(2, stream_id + xml(info=header).encode()))
        samples = [counted(len(rows))]
        for stamp, row in zip(stream["stamps"], rows, strict=True):
            samples.append(struct.pack("<Bd", 8, stamp))
            if is_text:
                samples += [counted(len(text.encode())) + text.encode() for text in row]
            else:
                samples.append(np.asarray(row, "<f8").tobytes())
        chunks.append(chunk(3, stream_id + b"".join(samples)))
        for seconds in (0, 5, 10):
            measurement = struct.pack("<2d", stream["stamps"][0] + seconds, stream.get("offset", 0))
            chunks.append(chunk(4, stream_id + measurement))
        chunks.append(chunk(6, stream_id + xml(info=xml(sample_count=len(rows))).encode()))
    path.write_bytes(b"".join(chunks))
    return path
