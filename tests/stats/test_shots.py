from shots_simulation import simulate

# So few draws catch only a gross fault. tests/speed/shots.py measures the figures.


def test_null_curves_are_covered_and_show_no_gain():
    *coverages, found = simulate(6, shared=0, own=0, draws=100)
    assert min(coverages) >= 0.9
    assert found <= 0.065


def test_curves_that_rise_are_covered_and_their_gain_is_found():
    *coverages, found = simulate(10, shared=0, own=0.8, draws=100)
    assert min(coverages) >= 0.88
    assert found > 0.5


def test_a_gain_is_covered_though_all_folds_share_the_luck_of_their_training():
    _, gains, _, _ = simulate(30, shared=0, own=0.8, draws=100)
    assert gains >= 0.92
