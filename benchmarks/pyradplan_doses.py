"""Run in pyRadPlan's own environment: saves its TG-119 phantom and two open fields, for benchmarks/pencil_beam.py.

python benchmarks/pyradplan_doses.py doses.npz
"""

import sys

import numpy as np
from pyRadPlan import PhotonPlan, calc_dose_influence, generate_stf, load_tg119
from SimpleITK import GetArrayFromImage

ct, structures = load_tg119()
plan = PhotonPlan(machine="Generic")
plan.prop_stf = {"gantry_angles": [0, 80], "couch_angles": [0, 0], "bixel_width": 5}
plan.prop_dose_calc = {"dose_grid": {"resolution": {"x": 5, "y": 5, "z": 5}}}
fields = generate_stf(ct, structures, plan)
influence = calc_dose_influence(ct, structures, fields, plan)

saved = {f"m_{one.name}": GetArrayFromImage(one.mask) for one in structures.vois}
beam_of_ray = np.repeat([0, 1], [len(beam.rays) for beam in fields.beams])
for index, beam in enumerate(fields.beams):
    result = influence.compute_result_ct_grid((beam_of_ray == index).astype(float))
    saved[f"dose{index}"] = GetArrayFromImage(result["physical_dose"])
    saved[f"rays{index}"] = np.array([ray.ray_pos_bev for ray in beam.rays])
np.savez_compressed(sys.argv[1], spacing=ct.cube_hu.GetSpacing(), **saved)
