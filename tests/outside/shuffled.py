"""The colour task with each group's rewards dealt out at random in training: the control."""

import random

from outside.colours import Colours, ColourTask
from radonc_core import hookimpl


class ShuffledTask(ColourTask):
    def __init__(self):
        self._rng = random.Random(0)

    def score(self, item, completions):
        # An evaluation scores one completion at a time, so it is untouched.
        return self._rng.sample(super().score(item, completions), len(completions))


class Shuffled(Colours):
    def task(self, seed):
        return ShuffledTask()


@hookimpl
def radonc_environment():
    return Shuffled
