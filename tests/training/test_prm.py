import json

import pytest
import torch

import radonc_core
import tiny
from outside.colours import ColourTask
from radonc_algorithms.prm.learned import LearnedScorer
from radonc_algorithms.prm.scorers import KeywordDensity


def test_keyword_density():
    task = ColourTask()
    completions = ["Grass is green", "sky:blue\nno idea", "sky:blue\nsky:blue\nno idea", "", "..."]
    assert KeywordDensity().means(task, task.items("val")[0], completions) == pytest.approx([2 / 3, 0.5, 0.5, 0, 0])


def test_with_no_weight_on_the_steps_it_is_grpo(warm_model):
    ours = tiny.train(warm_model, {"prm.step_weight": 0}, algo="prm")
    torch.testing.assert_close(tiny.weights(ours.model), tiny.weights(tiny.train(warm_model).model), rtol=0, atol=0)


def test_a_scorer_that_cannot_tell_right_from_wrong_is_warned_of(warm_model, caplog):
    tiny.train(warm_model, algo="prm")
    assert "THE STEP SCORER MAY MISLEAD TRAINING" in caplog.text


def test_the_learned_scorer_follows_the_verifier_and_can_teach_alone(warm_model, caplog, monkeypatch):
    # In training every sample earns the same, so whatever is learnt comes from the steps.
    honest = ColourTask.score
    monkeypatch.setattr(
        ColourTask,
        "score",
        lambda task, item, texts: (
            [radonc_core.Score(0)] * len(texts) if item.details["number"] < 64 else honest(task, item, texts)
        ),
    )
    settings = tiny.enough_to_learn("prm") | {"prm.scorer": "learned", "prm.scorer_steps": 30, "prm.steps": 20}
    result = tiny.train(warm_model, settings | {"prm.check_prompts": 16}, algo="prm")
    fidelity = json.loads((result.path / "checkpoints/prm-fidelity/fidelity.json").read_text())
    assert (fidelity["samples"], fidelity["spearman"] >= 0.7) == (128, True)
    assert "MISLEAD" not in caplog.text
    assert {step["reward"] for step in tiny.metrics(result.path, "prm")} == {0}
    assert result.evaluations["prm"].reward.mean >= 0.9

    # Steps share a pass, and must not see each other.
    scorer, task = LearnedScorer(result.path / "checkpoints/prm-scorer", "cpu"), ColourTask()
    steps, item = ["grass:green", "The sky is falling.", "grass:red"], task.items("val")[0]
    apart = [scorer.scores(task, item, [step])[0] for step in steps]
    assert scorer.scores(task, item, steps) == pytest.approx(apart, abs=1e-5)


@pytest.mark.usefixtures("colours")
def test_a_task_without_step_labels_is_refused_at_the_start(tiny_model, monkeypatch, tmp_path):
    monkeypatch.delattr(ColourTask, "labelled_steps")
    with pytest.raises(radonc_core.InputError, match="needs a task with labelled_steps"):
        tiny.train(tiny_model, {"prm.scorer": "learned"}, algo="prm")
    assert not (tmp_path / "runs").exists()
