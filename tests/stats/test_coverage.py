import interval_simulations as simulations
import pytest
from coverage_simulation import simulate


@pytest.mark.parametrize("subjects", [3, 10, 30])
@pytest.mark.parametrize("unequal", [False, True])
@pytest.mark.parametrize("effect", [0, 1.5])
def test_intervals_cover_when_every_fold_is_refitted(subjects, unequal, effect):
    coverage, width, rejected = simulate(subjects, effect, unequal, draws=6000 // subjects)
    assert coverage >= 0.92
    assert width <= 1.5
    assert rejected <= 0.065 if effect == 0 else rejected > 0.1


# So few draws catch only a gross fault. tests/speed/intervals.py measures the figures.
@pytest.mark.parametrize("effect", [0, 1.5])
def test_every_metric_covers_and_holds_its_level_with_a_rare_class(effect):
    for coverage, against_chance, of_pairs in simulations.by_metric(6, 1 / 6, effect, draws=100).values():
        assert coverage >= 0.9
        assert of_pairs <= 0.09
        assert against_chance <= 0.09 or effect > 0


def test_seeds_that_move_every_subject_together_widen_the_interval():
    coverage, rejected = simulations.over_seeds(3, seed_spread=0.3, draws=150)
    assert coverage >= 0.91
    assert rejected <= 0.09


def test_one_persons_blocks_cover():
    coverage, against_chance, of_pairs = simulations.one_person(recorded_runs=False, effect=0, draws=100)
    assert coverage >= 0.9
    assert max(against_chance, of_pairs) <= 0.09


def test_datasets_that_differ_and_share_recordings_are_covered_both_ways():
    assert min(simulations.across_datasets(3, spread=0.08, copies=3, draws=150)) >= 0.91
