"""An outside environment with a toy task: name the colour of a thing."""

import gymnasium

from radonc_core import Environment, Item, Score, Task, hookimpl

COLOURS = {"grass": "green", "blood": "red", "sky": "blue", "snow": "white"}


class ColourTask(Task):
    def items(self, split):
        numbers = {"train": range(64), "val": range(64, 68), "test": range(68, 80)}[split]
        return [
            Item(f"{thing}-{number}", [{"role": "user", "content": f"{number} {thing}"}], thing, {"number": number})
            for number in numbers
            for thing in COLOURS
        ]

    def score(self, item, completions):
        return [Score(float(text == f"{item.group}:{COLOURS[item.group]}")) for text in completions]

    def keywords(self, item):
        return [*COLOURS, *COLOURS.values()]

    def labelled_steps(self, item, rng):
        return {f"{item.group}:{colour}": colour == COLOURS[item.group] for colour in COLOURS.values()}

    def reference(self, item):
        # Right one time in four, and twice as often wrong in one way, so that imitation is a bad policy.
        colours = [*COLOURS.values()]
        shift = [0, 1, 1, 2][item.details["number"] % 4]
        return f"{item.group}:{colours[(colours.index(COLOURS[item.group]) + shift) % 4]}"


class Colours(Environment):
    def make(self, **options):
        return gymnasium.make("CartPole-v1", **options)

    def task(self, seed):
        return ColourTask()


@hookimpl
def radonc_environment():
    return Colours
