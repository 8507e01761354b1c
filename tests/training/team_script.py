"""Run by torchrun: each of the runs that its argument lists, in the same two processes."""

import json
import os
import signal
import sys

import radonc_core
import tiny

model, runs = sys.argv[1], json.loads(sys.argv[2])
honest_log = radonc_core.Steps.log


def log_and_be_stopped(steps, metrics):
    """After each stage's second step, the signal reaches the follower alone."""
    if steps.done == 1 and os.environ["RANK"] == "1":
        signal.raise_signal(signal.SIGTERM)
    honest_log(steps, metrics)


for out, (algo, settings) in runs.items():
    radonc_core.Steps.log = log_and_be_stopped
    try:
        tiny.train(model, settings, algo=algo, out=out)
    except SystemExit:
        for _ in range(2):
            try:
                radonc_core.resume(out)
            except SystemExit:
                continue
