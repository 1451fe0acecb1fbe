"""Print the coverage tables of docs/statistics.md."""

import sys
from itertools import product
from pathlib import Path

import numpy as np

sys.path[0] = str(Path(__file__).parents[1])
import interval_simulations as simulations
from coverage_simulation import simulate

DRAWS = 1000


def print_row(name, coverages, rejections):
    print(f"| {name} | {min(coverages):.1%} | {max(rejections):.1%} |", flush=True)


print("| Subjects | Sessions | Coverage at effects 0, 0.5, 1.5 | Widest, over plain t | Nulls rejected |")
print("|---|---|---|---|---|")
for subjects, unequal in product((3, 5, 10, 20, 30), (False, True)):
    coverage, width, rejected = np.transpose(
        [simulate(subjects, effect, unequal, 2 * DRAWS) for effect in (0, 0.5, 1.5)]
    )
    sessions = "unequal" if unequal else "equal"
    shares = ", ".join(f"{share:.1%}" for share in coverage)
    print(f"| {subjects} | {sessions} | {shares} | {max(width):.2f} | {rejected[0]:.1%} |", flush=True)

print("\n| Interval and tests | Lowest coverage | Most nulls rejected |")
print("|---|---|---|")
cohorts = list(product((4, 10, 20), (1 / 2, 1 / 6)))
null = [simulations.by_metric(*cohort, 0, DRAWS) for cohort in cohorts]
planted = [simulations.by_metric(*cohort, 1.5, DRAWS) for cohort in cohorts]
for metric in null[0]:
    against_chance = [shares[metric][1] for shares in null]
    coverages, _, of_pairs = np.transpose([shares[metric] for shares in null + planted])
    print_row(metric, coverages, [*against_chance, *of_pairs])

over_seeds = [simulations.over_seeds(*case, DRAWS) for case in product((2, 3, 5), (0, 0.1, 0.3))]
print_row("Seeds", *np.transpose(over_seeds))

for name, recorded_runs in (("One person's runs", True), ("One person's blocks", False)):
    null, planted = (simulations.one_person(recorded_runs, effect, DRAWS) for effect in (0, 1.5))
    print_row(name, [null[0], planted[0]], [null[1], null[2], planted[2]])

across = [simulations.across_datasets(*case, DRAWS) for case in product((2, 3, 6), (0, 0.08), (1, 3))]
for name, coverages in zip(("On these datasets", "On a new dataset"), np.transpose(across), strict=True):
    print_row(name, coverages, 1 - coverages)  # each test rejects exactly when its interval misses
