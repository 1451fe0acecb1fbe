from typing import Annotated

import typer


def command(
    clear: Annotated[bool, typer.Option("--clear", help="Remove all that no running command needs.")] = False,
    downloads: Annotated[
        bool, typer.Option("--downloads", help="With --clear, downloaded datasets too.")
    ] = False,
) -> None:
    """Show or clear the cache of windows, features and finished folds."""
    from bench.api.cache import cache

    state = cache(clear, downloads)
    if clear:
        print(f"Freed {state.freed / 1e6:,.1f} MB.")
    print(
        f"{state.folder} (BENCH_CACHE); limit {state.limit / 1e9:g} GB, downloads aside (BENCH_CACHE_LIMIT)"
    )
    for kind, size in state.bytes.items():
        print(f"  {kind:<10}{size / 1e6:>12,.1f} MB")
