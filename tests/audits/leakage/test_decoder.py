import pytest

import bench
from bench.audits.leakage.decoder import checked_decoder


@pytest.mark.parametrize(
    ("paradigm", "name"), [("erp", "erp-lda"), ("cvep", "trca"), ("imagery", "spectral")]
)
def test_the_checks_score_a_decoder_that_can_see_the_paradigms_response(paradigm, name):
    windows = bench.load(f"simulated:paradigm={paradigm},subjects=2,sessions=1,channels=4")
    assert checked_decoder(windows, None, None).name == name
