"""LSL streams for tests. They stay on this machine if LSLAPICFG names a file that holds LOOPBACK_ONLY."""

import os
import uuid
from pathlib import Path

import numpy as np

LOOPBACK_ONLY = """\
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {127.0.0.1}
ListenAddress = 127.0.0.1
[log]
level = -2
"""


def local_pylsl():
    assert Path(os.environ["LSLAPICFG"]).read_text() == LOOPBACK_ONLY
    import pylsl

    return pylsl


class Replay:
    """A stream of (C, T) samples. With `markers`, (onset, name) pairs, there is a stream of those too."""

    def __init__(
        self,
        samples,
        channels,
        rate,
        markers=None,
        unit="microvolts",
        kind="double64",
        recovers=True,
        first_stamp=1000.0,
    ):
        pylsl = local_pylsl()
        self.name = f"replay-{uuid.uuid4().hex[:8]}"
        self.samples, self.rate, self.markers = samples, rate, markers
        self.first_stamp = first_stamp
        info = pylsl.StreamInfo(self.name, "EEG", len(channels), rate, kind, self.name if recovers else "")
        info.set_channel_labels(list(channels))
        info.set_channel_units([unit] * len(channels))
        self.outlet = pylsl.StreamOutlet(info)
        self.source = f"lsl:{self.name}"
        if markers is not None:
            name = f"{self.name}-markers"
            self.marker_outlet = pylsl.StreamOutlet(pylsl.StreamInfo(name, "Markers", 1, 0, "string", name))
            self.source += f",{name}"

    def send(self, begin=0.0, end=None, seed=0):
        """The samples from `begin` to `end` seconds, at once, in chunks of random size."""
        assert self.outlet.wait_for_consumers(60)
        random = np.random.default_rng(seed)
        first = round(begin * self.rate)
        stop = self.samples.shape[1] if end is None else round(end * self.rate)
        while first < stop:
            last = min(first + random.integers(1, 200), stop)
            for onset, name in self.markers or ():
                if first <= onset * self.rate < last:
                    self.marker_outlet.push_sample([name], self.first_stamp + onset)
            stamps = self.first_stamp + np.arange(first, last) / self.rate
            self.outlet.push_chunk(np.ascontiguousarray(self.samples[:, first:last].T), stamps.tolist())
            first = last

    def close(self):
        del self.outlet


def listen_to(name):
    pylsl = local_pylsl()
    [info] = pylsl.resolve_byprop("name", name, timeout=30)
    inlet = pylsl.StreamInlet(info)
    inlet.open_stream(30)
    return inlet
