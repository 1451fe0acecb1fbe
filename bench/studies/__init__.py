"""Studies: many runs from one file, gathered into tables. The TOML files here ship with bench."""

from pathlib import Path

SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
