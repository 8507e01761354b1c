"""Beam angles for a voxel patient, with the beamlets optimised for each choice."""
