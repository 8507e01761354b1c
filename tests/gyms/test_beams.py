import gymnasium
import numpy as np
import pytest

import radonc_gyms  # noqa: F401
from radonc_core import InputError
from radonc_gyms.beams.anatomy import Anatomy, tg119
from radonc_gyms.beams.pencil import Beam


def in_water(depths_mm, across_mm=0.0):
    """The dose of a field of 10 by 10 cm, with the surface 100 cm from the source."""
    body = np.ones((3, 321, 201), dtype=bool)
    body[:, 0] = False
    target = np.zeros_like(body)
    target[1, :2, 100] = True  # which puts the isocentre on the surface
    tank = Anatomy({"body": body, "target": target}, (100.0, 1.0, 1.0))
    points = np.stack(np.broadcast_arrays(0.0, depths_mm, across_mm), axis=1)
    return Beam(0, np.linspace(-50, 50, 11), np.linspace(-50, 50, 21)).influence(tank, points).sum(axis=0)


def test_depth_dose():
    depths = np.arange(1.0, 301)
    percent = 100 * in_water(depths) / in_water(depths).max()
    assert 13 <= depths[percent.argmax()] <= 16
    assert percent[[14, 49, 99, 149, 199]] == pytest.approx([100, 86, 67, 51, 38.5], abs=2)
    assert percent[0] < 65


def test_the_field_diverges_and_has_a_penumbra():
    across = np.arange(0, 80, 0.1)
    profile = in_water(100.0, across)
    high, half, low = (across[(profile < share * profile[0]).argmax()] for share in (0.8, 0.5, 0.2))
    assert half == pytest.approx(55, abs=0.3)
    assert low - high == pytest.approx(7, abs=1)


def plan(angles, **keywords):
    env = gymnasium.make("radonc/BeamAngles-v0", beams=len(angles), **keywords)
    env.reset(seed=0)
    steps = [env.step(angle // 10) for angle in angles]
    return env.simulation.plans[0], steps[-1][4], sum(step[1] for step in steps)


def test_nine_beams_meet_the_easier_goals_of_tg119():
    found, _, _ = plan(range(0, 360, 40), patient="tg119")
    # On every voxel, and not only on those that the optimiser saw.
    target, core = (found.dose_at(found.anatomy.points(found.anatomy.masks[name])) for name in ("target", "core"))
    assert np.percentile(target, 5) >= 49.99
    assert np.percentile(target, 90) <= 55
    assert np.percentile(core, 95) <= 25


def test_the_c_shape_has_the_volumes_of_its_geometry():
    masks = tg119(flat=False).masks
    # Two thirds of a ring, and a cylinder, in voxels of 80 cubic mm.
    assert masks["target"].sum() * 80 == pytest.approx(2 / 3 * np.pi * (37**2 - 15**2) * 80, rel=0.08)
    assert masks["core"].sum() * 80 == pytest.approx(np.pi * 10**2 * 100, rel=0.08)


def test_beams_interact_and_their_order_does_not_matter():
    even = [0, 70, 140, 220, 290]
    spread, same_reversed, bunched, repeated = (
        plan(angles, dimensions=2)[2] for angles in (even, even[::-1], [0, 10, 20, 30, 40], [0, 0, 0])
    )
    assert spread == pytest.approx(same_reversed, abs=1e-3)
    assert spread > bunched + 0.1
    assert repeated == pytest.approx(plan([0], dimensions=2)[2])


def own_patient():
    rows, columns = np.indices((60, 80))
    disc = lambda row, column, radius: np.hypot(rows - row, columns - column) <= radius  # noqa: E731
    return {"body": disc(30, 40, 29), "target": disc(30, 40, 6).astype(np.uint8), "eye": disc(15, 40, 4)}


def test_a_physicists_own_anatomy_and_goals():
    goals = [{"structure": "eye", "volume": 50, "at_most": 10}, {"structure": "target", "volume": 95, "at_least": 55}]
    keywords = {"anatomy": own_patient(), "spacing_mm": (3, 3), "prescription": 60, "goals": goals}
    (_, through, low), (_, around, high) = plan([0], **keywords), plan([90], **keywords)
    assert around["target_D95"] == pytest.approx(60)
    assert around["eye_D50"] < 1 < 40 < through["eye_D50"]  # the eye is in front, where the beam at 0 enters
    assert high > low + 0.3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"spacing_mm": (3,)}, "a spacing_mm for each axis"),
        ({"anatomy": {"target": np.ones((4, 4))}}, "masks named body and target"),
        ({"anatomy": own_patient() | {"eye": np.ones((4, 4))}}, "'eye' must be finite numbers in the body's shape"),
        ({"anatomy": own_patient() | {"eye": ~own_patient()["body"]}}, "'eye' lies outside the body"),
        ({"goals": [{"structure": "ear", "volume": 5, "at_most": 1}]}, "Choose from: target, rest, eye"),
        ({"goals": [{"structure": "eye", "volume": 5}]}, "give at_most or at_least"),
    ],
)
def test_bad_anatomy_and_goals(change, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make("radonc/BeamAngles-v0", **{"anatomy": own_patient(), "spacing_mm": (3, 3)} | change)
