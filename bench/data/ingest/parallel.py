"""Many recordings on many cores. Their chunks arrive in the same order, and so give the same windows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from bench.core.processes import in_order
from bench.core.progress import ProgressBars
from bench.core.reads import is_watching
from bench.core.threads import given_cores, one_thread_each, worker_count
from bench.data.recordings import Recording, Recordings
from bench.data.store import Chunk

Cut = Callable[[Recording], Iterator[Chunk]]

_FEWEST_BYTES = 20e6  # of all files; less is read before workers would have started
_MEMORY_PER_FILE_BYTE = 16  # samples of two bytes become float64, and filtering copies them
_MOST_BYTES_HANDED_OVER = 500e6  # a recording with more windows is cut by the parent, chunk by chunk


def chunks_of_each(source: Recordings, cut: Cut) -> Iterator[Chunk]:
    recordings = source.recordings
    workers = _workers(recordings)
    with ProgressBars() as bars, one_thread_each():
        advance = bars.add(f"Reading {source.name}", len(recordings))
        for chunks in _by_recording(recordings, cut, workers):
            yield from chunks
            advance(1)


def _by_recording(recordings: Sequence[Recording], cut: Cut, workers: int) -> Iterator[Iterable[Chunk]]:
    if workers == 1:
        yield from map(cut, recordings)
        return
    gathered = in_order([partial(_gathered, cut, recording) for recording in recordings], workers)
    for recording, chunks in zip(recordings, gathered, strict=True):
        yield cut(recording) if chunks is None else chunks


def _gathered(cut: Cut, recording: Recording) -> list[Chunk] | None:
    """A recording's chunks, or None if they are too large for a worker to hand over."""
    chunks = []
    size = 0
    for chunk in cut(recording):
        chunks.append(chunk)
        size += sum(signal.data.nbytes for signal in chunk.signals.values())
        if size > _MOST_BYTES_HANDED_OVER:
            return None
    return chunks


def _workers(recordings: Sequence[Recording]) -> int:
    """One for each core, as far as half of the free memory holds that many recordings."""
    import psutil

    sizes = [sum(path.stat().st_size for path in each.files if path.is_file()) for each in recordings]
    if sum(sizes) < _FEWEST_BYTES or is_watching():
        return 1
    room = psutil.virtual_memory().available / 2 // (_MEMORY_PER_FILE_BYTE * max(sizes))
    return max(1, min(worker_count(given_cores()), int(room)))
