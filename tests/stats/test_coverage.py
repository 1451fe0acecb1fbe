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
