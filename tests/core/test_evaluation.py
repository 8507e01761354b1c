import itertools
import random
from collections import Counter

import pytest

import radonc_core
from radonc_core import Estimate, Evaluation, Item, Score
from radonc_core.config import EvalConfig
from radonc_core.runs.evaluation import evaluate, held_out
from radonc_core.scoring.task import GuidelineTask
from radonc_verifiers.graded import Graded


def test_the_interval_is_that_of_the_normal_theory_for_many_cases():
    estimate = Estimate.of([0, 1] * 200)  # the standard error is 0.5 / 20
    assert (estimate.mean, estimate.low, estimate.high) == pytest.approx((0.5, 0.451, 0.549), abs=0.005)


def test_a_gain_is_paired_by_case():
    def evaluation(rewards):
        items = [Item(name, []) for name in rewards]
        return Evaluation("stage", items, [""] * len(items), [Score(reward) for reward in rewards.values()])

    before = {str(number): random.Random(number).random() for number in range(30)}
    after = {name: reward + 0.01 for name, reward in reversed(before.items())}
    gain = evaluation(after).gain_over(evaluation(before))
    assert (gain.mean, gain.low, gain.high) == pytest.approx((0.01, 0.01, 0.01))


@pytest.fixture(scope="module")
def task():
    return GuidelineTask(radonc_core.load_cases("cervix", overrides=["data.size=240"]), Graded(), {})


def test_a_capped_evaluation_keeps_the_groups_even(task):
    assert set(Counter(item.group for item in held_out(task, EvalConfig(max_cases=18))).values()) == {3}


def test_training_sees_every_training_case_once_an_epoch_and_no_other(task):
    train = sorted(item.id for item in task.items("train"))
    seen = [item.id for item in itertools.islice(task.stream(0), 2 * len(train))]
    assert sorted(seen[: len(train)]) == sorted(seen[len(train) :]) == train
    assert seen[: len(train)] != seen[len(train) :]


def test_no_reference_beats_the_best_constant_plan(task):
    items = task.items("test")

    def reward(completion):
        return evaluate("constant", task, items, [completion] * len(items)).reward.mean

    one_per_group = {item.group: task.reference(item) for item in items}
    assert 0.7 > reward(task.best_constant(items)) >= max(map(reward, one_per_group.values()))
