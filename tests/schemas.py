"""The JSON Schema of each result file. Run this file to write them to docs/schemas/."""

import json
from pathlib import Path

from bench.audits.result import AuditResult
from bench.audits.standings import Standings
from bench.results.comparison import Comparison
from bench.results.explanation import Explanation
from bench.results.run import RunResult
from bench.results.study import StudyResult
from bench.submission.manifest import Manifest

FOLDER = Path(__file__).parents[1] / "docs" / "schemas"
FORMATS = {
    "result": RunResult,
    "audit": AuditResult,
    "standings": Standings,
    "comparison": Comparison,
    "explanation": Explanation,
    "study": StudyResult,
    "bench": Manifest,
}


def schema(name):
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | FORMATS[name].model_json_schema(mode="serialization")


if __name__ == "__main__":
    for name in FORMATS:
        (FOLDER / f"{name}.schema.json").write_text(
            json.dumps(schema(name), indent=1) + "\n", encoding="utf-8"
        )
