"""Held to the oncosim package itself, and to figures that were measured on it."""

import json

import gymnasium
import oncosim  # noqa: F401
import pytest

import radonc_gyms  # noqa: F401
from closeness import assert_close
from radonc_core import InputError

# The keywords of each tier, from trivial to expert, then others.
CASES = {
    "BeamSelection": [
        *(
            {"difficulty": d, "oar_weight": w}
            for d, w in [("easy", 0.1), ("easy", 0.3), ("medium", 0.5), ("hard", 0.5), ("hard", 0.8)]
        ),
        {},
        {"grid_size": 71},
    ],
    "DoseFractionation": [
        *(
            {"difficulty": d, "ntcp_weight": w}
            for d, w in [
                ("radiosensitive", 1),
                ("radiosensitive", 2),
                ("standard", 2),
                ("radioresistant", 2),
                ("radioresistant", 3),
            ]
        ),
        {},
        {"max_fractions": 12, "tcp_weight": 0.5},
    ],
    "AdaptiveRT": [
        *(
            {"difficulty": d, "replan_cost": c}
            for d, c in [("stable", 0.1), ("stable", 0.3), ("moderate", 0.3), ("variable", 0.3), ("variable", 0.5)]
        ),
        {},
        {"treatment_sessions": 9},
    ],
}
TIERS = ["trivial", "easy", "medium", "hard", "expert"]


@pytest.mark.parametrize(("name", "case"), [(name, case) for name in CASES for case in range(7)])
def test_trajectories_equal_oncosims(name, case):
    keywords = CASES[name][case]
    theirs = gymnasium.make(f"oncosim/{name}-v0", **keywords)
    ours = gymnasium.make(f"radonc/{name}-v0", **({"tier": TIERS[case]} if case < 5 else keywords))
    assert ours.action_space == theirs.action_space
    theirs.action_space.seed(case)
    assert_close(ours.reset(seed=case), theirs.reset(seed=case))
    for step in range(100 if name == "BeamSelection" else 600):
        action = theirs.action_space.sample() * (1.3 if name == "DoseFractionation" else 1)
        (*got, _, info), (*expected, _, their_info) = ours.step(action), theirs.step(action)
        assert_close(tuple(got), tuple(expected))
        assert got[0] in ours.observation_space
        their_info.pop("replanned", None)  # theirs says so even when no replan was left
        assert_close({key: info[key] for key in their_info}, their_info)
        assert sum(value for key, value in info.items() if key.startswith("reward_")) == pytest.approx(got[1])
        # With no new seed, and now and then in mid-episode, where chance must go on from the same place.
        if got[2] or step % 47 == 46:
            assert_close(ours.reset(), theirs.reset())


def returns(cli, *arguments):
    rows = map(json.loads, cli("gym", "benchmark", "--json", *arguments).stdout.splitlines())
    return {(row["env"], row["tier"], row["agent"]): (row["mean"], row["std"]) for row in rows}


def test_the_papers_table(cli):
    found = returns(cli, "--env", ",".join(CASES), "--agent", "random,heuristic,rule")
    exact = {
        "BeamSelection": (0.278914523, 0),
        "DoseFractionation": (-2.175255856, 0),
        "AdaptiveRT": (0.152823302, 0.151163861),
    }
    # The long-run mean, and the standard error of 100 episodes.
    by_chance = {"BeamSelection": (0.0054, 0.033), "DoseFractionation": (-2.103, 0.009), "AdaptiveRT": (-1.008, 0.069)}
    for name in CASES:
        assert found[name, "medium", "heuristic"] == pytest.approx(exact[name], abs=1e-8)
        assert found[name, "medium", "random"][0] == pytest.approx(by_chance[name][0], abs=3 * by_chance[name][1])
    assert found["AdaptiveRT", "medium", "rule"] == pytest.approx((2.814, 0.119), abs=1e-3)
    assert returns(cli, "--env", ",".join(CASES), "--agent", "random").items() <= found.items()


def test_the_optima(cli):
    found = returns(
        cli, "--env", "BeamSelection,DoseFractionation", "--tier", "all", "--agent", "optimal", "--episodes", "1"
    )
    means = [mean for mean, _ in found.values()]
    assert means[:5] == pytest.approx([0.165042, 0.164725, 0.345204, 0.313857, 0.241157], abs=1e-6)
    assert means[5:7] == pytest.approx([1.8492, 1.7368], abs=1e-4)
    assert means[7:] == pytest.approx([-0.000101, -0.000212, -0.000319], abs=1e-6)
    ((adaptive, _),) = returns(cli, "--env", "AdaptiveRT", "--agent", "optimal").values()
    assert 3.32 < adaptive < 3.379  # another solver's result, and the bound with the noise known in advance


@pytest.mark.parametrize(
    ("name", "action"),
    [
        *(("BeamSelection", action) for action in (-1, 36, 1.5, float("nan"), "3", None, [1, 2])),
        *(("DoseFractionation", action) for action in ([float("nan")], [float("inf")], [1, 2], [])),
        *(("AdaptiveRT", action) for action in ([2, 0], [-1, 0], [0, 5], [0, float("nan")], 1, [[0], [1, 2]])),
    ],
)
def test_an_illegal_action_is_refused_and_changes_nothing(name, action):
    env, untouched = (gymnasium.make(f"radonc/{name}-v0") for _ in range(2))
    env.reset(seed=0), untouched.reset(seed=0)
    with pytest.raises(InputError, match="action"):
        env.step(action)
    legal = env.action_space.sample()
    assert_close(env.step(legal), untouched.step(legal))


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("BeamSelection", {"difficulty": "expert"}, "'easy', 'medium' or 'hard'"),
        ("BeamSelection", {"grid_size": 32}, "off the grid"),
        ("BeamSelection", {"grid_size": 128}, "far from the beams"),
        ("BeamSelection", {"oar_wieght": 1}, "Did you mean 'oar_weight'"),
        ("DoseFractionation", {"ntcp_weight": float("nan")}, "finite"),
        ("DoseFractionation", {"max_fractions": 0}, "max_fractions cannot be 0"),
        ("AdaptiveRT", {"replan_cost": -1}, "replan_cost cannot be -1"),
        ("AdaptiveRT", {"tier": "hardest"}, "no tier 'hardest'"),
    ],
)
def test_a_bad_keyword_is_refused(name, keywords, message):
    for make in (gymnasium.make, gymnasium.make_vec):
        with pytest.raises(InputError, match=message):
            make(f"radonc/{name}-v0", **keywords)


def test_a_long_course_reaches_its_end_and_no_further():
    env = gymnasium.make("radonc/AdaptiveRT-v0", treatment_sessions=35)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0, 0])
    env.reset(seed=0)
    steps = [env.step([1, 0]) for _ in range(35)]
    assert [step[2:4] for step in steps] == [(False, False)] * 34 + [(True, False)]
    assert [step[4]["replanned"] for step in steps[3:5]] == [True, False]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0, 0])
