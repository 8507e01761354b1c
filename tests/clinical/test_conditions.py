import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radonc_core import Case, InputError, Range, ResolvedCase
from radonc_core.guideline import (
    OBSERVATION,
    OPTIONAL,
    REQUIRED,
    SURGERY,
    Choice,
    CriticalError,
    Flag,
    Group,
    Guideline,
    If,
    Number,
    Regimen,
    Schedule,
    acceptable,
    age,
    at_least,
    known,
    margin,
    plan,
    preferred,
)

a, b, c = Flag("a", "A"), Flag("b", "B"), Flag("c", "C")
size = Number("size", "Size", 0, 10)
stage = Choice("stage", "Stage", ["I", "IIA", "IIB", "IIIA", "IV"])


@pytest.mark.parametrize(
    ("first", "second", "both", "either"),
    [
        (True, True, True, True),
        (True, False, False, True),
        (False, False, False, False),
        (True, None, None, True),
        (None, False, False, None),
        (None, None, None, None),
    ],
)
def test_kleene_logic(first, second, both, either):
    facts = {name: value for name, value in {"a": first, "b": second}.items() if value is not None}
    assert (a & b).holds(facts) is both
    assert (a | b).holds(facts) is either
    assert (~(~a | ~b)).holds(facts) is both


@given(st.integers(0, 4), st.dictionaries(st.sampled_from("abc"), st.booleans()))
def test_at_least_agrees_with_trying_every_completion(count, facts):
    completions = [
        dict(zip("abc", values, strict=True)) | facts for values in itertools.product([False, True], repeat=3)
    ]
    answers = {sum(one.values()) >= count for one in completions}
    assert at_least(count, a, b, c).holds(facts) is (answers.pop() if len(answers) == 1 else None)


@pytest.mark.parametrize(
    ("condition", "facts", "expected"),
    [
        (size > 4, {"size": Range(2, 4)}, False),
        (size >= 4, {"size": Range(2, 4)}, None),
        (size < 2, {"size": Range(2, 4)}, False),
        (size <= 2, {"size": Range(2, 4)}, None),
        (size.between(2, 5), {"size": frozenset({2.0, 5.0})}, True),
        (stage.isin("IIA", "IIB"), {"stage": frozenset({"IIA", "IIB"})}, True),
        (stage == "IIA", {"stage": frozenset({"IIA", "IIB"})}, None),
        (known(a) & a, {}, False),
        (known(a) & ~a, {"a": False}, True),
        (margin == "positive", {"setting": "primary"}, False),
        (margin != "positive", {"setting": "primary"}, False),
        (margin == "positive", {"setting": "postop"}, None),
    ],
)
def test_coarse_unknown_and_inapplicable_values(condition, facts, expected):
    assert condition.holds(facts) is expected


@pytest.mark.parametrize("misuse", [lambda: a and b, lambda: not a, lambda: 2 < size < 4, lambda: a & 3])
def test_a_condition_has_no_truth_value(misuse):
    with pytest.raises(TypeError, match="condition"):
        misuse()


def test_a_condition_can_be_read():
    assert repr(a & ((size > 4) | stage.isin("I", "IV"))) == "a and (size > 4 or stage is I or IV)"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("iia", "IIA"),
        ("II", {"IIA", "IIB"}),
        ("I", "I"),
        ({"min": "IIB"}, {"IIB", "IIIA", "IV"}),
        (["I", "III"], {"I", "IIIA"}),
    ],
)
def test_a_stage_stands_for_its_substages(written, meant):
    assert stage.read(written) == meant


def declare(**changes):
    rest = Group("rest", options=[preferred(OBSERVATION)])
    fields = {"site": "toy", "title": "toy", "version": "1", "alpha_beta": 10, "features": [a], "groups": [rest]}
    return Guideline(**fields | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"groups": [Group("some", when=a, options=[preferred(SURGERY)])]}, "last group"),
        ({"groups": [Group("rest", options=[preferred(SURGERY, when=b)])]}, "reads b"),
        ({"groups": [Group("rest", options=[])]}, "no options"),
        ({"features": [a, a]}, "declared twice"),
        ({"rulings": [CriticalError("x", "x", plan=plan.radiotherapy, groups=["rset"])]}, "no such group: rset"),
        ({"rulings": [CriticalError("x", "x", plan=a)]}, "move that to `when`"),
    ],
)
def test_a_faulty_declaration_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        declare(**changes)


def test_a_misspelt_value_in_a_rule_is_refused():
    with pytest.raises(InputError, match="IIC"):
        stage.isin("IIC")


def test_an_options_preference_and_fields_can_depend_on_the_patient():
    course = Regimen("course", "ebrt", [Schedule(60, 30)])
    options = [
        preferred(course, unless=a, chemo=If(age > 70, OPTIONAL, REQUIRED)),
        preferred(SURGERY),
        acceptable(OBSERVATION),
    ]
    guideline = declare(groups=[Group("rest", options=options)])

    def offer(**features):
        (scenario,) = ResolvedCase(guideline, Case("x", features | {"chemo_fit": True})).scenarios
        return next((one.preferred, one.chemo) for one in scenario.offers if one.regimen is course)

    assert offer(a=False, age=70) == (True, REQUIRED)
    assert offer(a=True, age=71) == (False, OPTIONAL)
    assert not ResolvedCase(guideline, Case("x", {"a": True, "chemo_fit": True})).settled
