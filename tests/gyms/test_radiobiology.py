import numpy as np
import pytest
from oncosim.physics import beam_geometry, tissue_models

from radonc_core import InputError
from radonc_gyms.radiobiology import bed, dvh, eqd2, ntcp, surviving_fraction, tcp


def test_values_worked_by_hand():
    assert surviving_fraction(2) == pytest.approx(np.exp(-0.72))
    assert bed([2, 3], [30, 20], [10, 3]) == pytest.approx([72, 120])
    assert eqd2([2, 3], [30, 20], [10, 3]) == pytest.approx([60, 72])
    assert ntcp([50, 59]) == pytest.approx([0.5, 0.841345])  # at TD50, and one standard deviation above
    assert tcp(1, 1, alpha=np.log(10), beta=0, clonogens=10) == pytest.approx(1 / np.e)
    levels, shares = dvh([[0, 1], [4, 9]], [[1, 1], [1, 0]], levels=5)
    assert (levels.tolist(), shares) == ([0, 1, 2, 3, 4], pytest.approx([1, 2 / 3, 1 / 3, 1 / 3, 1 / 3]))


def test_they_equal_oncosims():
    assert tcp(2, 30) == pytest.approx(tissue_models.tcp(2, 30))
    assert ntcp(60) == pytest.approx(tissue_models.ntcp_lkb(60))
    dose = np.random.default_rng(0).random((64, 64))
    mask = beam_geometry.create_tumor_mask((30, 30), 9)
    # Their last level lies just above the highest dose.
    assert dvh(dose, mask)[1][:-1] == pytest.approx(beam_geometry.compute_dvh(dose, mask)[:-1])


@pytest.mark.parametrize(
    "call",
    [
        lambda: bed(-2, 30),
        lambda: eqd2(2, 30, 0),
        lambda: tcp(np.nan, 30),
        lambda: dvh([1, 2], [0, 0]),
        lambda: dvh([1], [1, 1]),
    ],
)
def test_what_has_no_meaning_is_refused(call):
    with pytest.raises(InputError):
        call()
