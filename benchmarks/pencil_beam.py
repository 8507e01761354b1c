"""Our pencil beam beside pyRadPlan's, on its TG-119 phantom: python benchmarks/pencil_beam.py doses.npz

The same beamlets are opened in both, and each dose is scaled to a mean of 100 in the target.
"""

from __future__ import annotations

import sys

import gymnasium
import numpy as np

import radonc_gyms  # noqa: F401
from radonc_gyms.beams.anatomy import Anatomy
from radonc_gyms.beams.pencil import Beam
from tables import print_table

BEAMLET_MM = 5


def main() -> None:
    saved = np.load(sys.argv[1])
    masks = {"body": saved["m_BODY"], "target": saved["m_OuterTarget"], "core": saved["m_Core"]}
    spacing = saved["spacing"][::-1].tolist()
    anatomy = Anatomy.of(masks, spacing)
    some = anatomy.masks["body"] & (np.random.default_rng(0).random(masks["body"].shape) < 0.05)
    points, in_target, rows = anatomy.points(some), anatomy.masks["target"][some], []
    for index, degrees in enumerate((0, 80)):
        across, _, along = np.round(saved[f"rays{index}"].T / BEAMLET_MM).astype(int)
        edges = [BEAMLET_MM * (np.arange(one.min(), one.max() + 2) - 0.5) for one in (along, across)]
        opened = np.zeros([len(one) - 1 for one in edges])
        opened[along - along.min(), across - across.min()] = 1
        doses = (opened.ravel() @ Beam(degrees, *edges).influence(anatomy, points), saved[f"dose{index}"][some])
        ours, theirs = (100 * dose / dose[in_target].mean() for dose in doses)
        gaps = [np.abs(ours - theirs)[where] for where in (in_target, theirs > 50, theirs <= 50)]
        rows.append([degrees, *(f"{gap.mean():.1f} ({np.percentile(gap, 95):.1f})" for gap in gaps)])
    print_table(["Gantry", "Target", "Above 50", "Below 50"], rows)

    goals = [{"structure": "target", "volume": 10, "at_most": 55}, {"structure": "core", "volume": 5, "at_most": 25}]
    env = gymnasium.make("radonc/BeamAngles-v0", anatomy=masks, spacing_mm=spacing, goals=goals, beams=9)
    env.reset(seed=0)
    info = [env.step(angle)[4] for angle in range(0, 36, 4)][-1]
    print(f"Nine beams on its contours: target D10 {info['target_D10']:.1f} Gy, core D5 {info['core_D5']:.1f} Gy")


if __name__ == "__main__":
    main()
