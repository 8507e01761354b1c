"""Inference backends, and the command that installs their engines. Only `radonc_backends.testing` is public."""
