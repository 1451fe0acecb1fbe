"""`bench cache`: what is kept between runs."""

from dataclasses import dataclass
from pathlib import Path

from bench.core.eviction import KINDS, REMAKEABLE, evict, limit_bytes, stored_entries
from bench.core.files import cache_folder


@dataclass(frozen=True)
class CacheState:
    folder: Path
    limit: int  # bytes, downloads aside
    bytes: dict[str, int]  # by kind
    freed: int


def cache(clear: bool = False, downloads: bool = False) -> CacheState:
    """Show or clear the cache.

    Args:
        clear: First remove all that no running command needs.
        downloads: With `clear`, remove downloaded datasets too.

    Returns:
        Its `folder` and `limit`, the `bytes` of each kind of entry, and the bytes `freed`.

    Examples:
        >>> bench.cache().freed
        0
    """
    freed = evict(0, KINDS if downloads else REMAKEABLE) if clear else 0
    sizes = {kind: sum(entry.bytes for entry in stored_entries(kind)) for kind in KINDS}
    return CacheState(cache_folder(), limit_bytes(), sizes, freed)
