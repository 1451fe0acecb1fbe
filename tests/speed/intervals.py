"""Print the coverage table of docs/statistics.md."""

import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])
from coverage_simulation import simulate

print("| Subjects | Sessions | Coverage at effects 0, 0.5, 1.5 | Widest, over plain t | Nulls rejected |")
print("|---|---|---|---|---|")
for subjects in (3, 5, 10, 20, 30):
    for unequal in (False, True):
        coverage, width, rejected = zip(
            *(simulate(subjects, effect, unequal, 2000) for effect in (0, 0.5, 1.5)), strict=True
        )
        sessions = "unequal" if unequal else "equal"
        shares = ", ".join(f"{share:.1%}" for share in coverage)
        print(f"| {subjects} | {sessions} | {shares} | {max(width):.2f} | {rejected[0]:.1%} |")
