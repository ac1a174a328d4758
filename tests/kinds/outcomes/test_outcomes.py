"""Any sampler against a reference or a law, as a user calls it."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import permutations

import numpy as np
import pytest
from hypothesis import strategies as st

import batchproof as bp
from batchproof.kinds.outcomes.values import frozen

SIX = [{"sides": 6}]
DICE = st.fixed_dictionaries({"sides": st.integers(1, 40)})


def die(sides, rng):
    return rng.integers(sides)


def by_remainder(sides, rng):
    return rng.integers(64) % sides


def fair(sides):
    return dict.fromkeys(range(sides), Fraction(1, sides))


def swapping(items, rng):
    for place in range(len(items)):
        other = rng.integers(len(items))
        items[place], items[other] = items[other], items[place]
    return items


def shuffling(items, rng):
    rng.shuffle(items)
    return items


def test_the_exact_law_of_a_shuffle_that_swaps_with_any_place():
    law = bp.exact_law(swapping, items=[0, 1, 2])
    in_27ths = [law[order] * 27 for order in permutations(range(3))]
    assert in_27ths == pytest.approx([4, 5, 5, 5, 4, 4])


def test_the_exact_law_of_a_constant_and_of_none():
    assert bp.exact_law(lambda: None) == {None: 1}
    assert bp.exact_law(lambda: random.choice([None, "a", "a", "a"])) == {None: 0.25, "a": 0.75}


def test_there_is_no_exact_law_of_what_a_trace_cannot_see():
    hidden = random.SystemRandom()
    with pytest.raises(bp.InputError, match="no exact law"):
        bp.exact_law(lambda: hidden.randrange(3))


def test_two_traces_give_an_exact_fail_that_its_replay_repeats():
    sample, claim = swapping, bp.Reference(shuffling)
    report = bp.validate(sample, claim, inputs=[{"items": [0, 1, 2]}])
    assert (report.verdict, report.method) == ("fail", "exact")
    assert report.finding.due == pytest.approx(1 / 6)
    assert report.distance == pytest.approx(1 / 18)
    assert report.counterexample.arguments == {"items": [0, 1, 2]}  # though both changed theirs
    assert eval(report.replay).reason == report.reason


@pytest.mark.parametrize("trace", [True, False])
@pytest.mark.parametrize("claim", [bp.Reference(die), bp.Probabilities(fair)])
def test_a_pass_states_its_bound(claim, trace):
    report = bp.validate(lambda sides: random.randrange(sides), claim, inputs=SIX, trace=trace)
    assert report
    assert report.method == ("exact" if trace else "statistical")
    assert trace or ("within 0.02 of the claim in total variation" in report.reason)
    assert report.bound <= 0.02


@pytest.mark.parametrize(
    "sample",
    [
        lambda sides, seed: np.random.default_rng(seed).integers(sides),
        lambda sides, random_state: random_state.randint(sides),
        lambda sides, rng: rng.randrange(sides),
        lambda sides: np.random.randint(sides),  # noqa: NPY002
        bp.Sampler(lambda sides, salt: random.Random(salt).randrange(sides), rng="seed"),
    ],
)
def test_each_side_takes_its_own_kind_of_randomness(sample):
    assert bp.validate(sample, bp.Reference(die), inputs=SIX, tolerance=0.1)
    wrong = bp.Reference(lambda sides, salt: random.Random(salt).randrange(sides - 1), rng="seed")
    assert bp.validate(sample, wrong, inputs=SIX).verdict == "fail"


@pytest.mark.parametrize("trace", [True, False])
def test_a_failure_is_shrunk(trace):
    def capped(sides, rng):
        return rng.integers(min(sides, 9))

    report = bp.validate(capped, bp.Reference(die), inputs=DICE, trace=trace)
    assert report.verdict == "fail"
    assert report.counterexample.arguments == {"sides": 10}


def test_a_failure_in_the_core_is_shrunk_too():
    report = bp.validate(lambda sides, rng: rng.integers(sides + 1), bp.Reference(die), inputs=DICE)
    assert report.counterexample.arguments == {"sides": 1}


def test_the_core_of_a_strategy_varies_and_leaves_out_what_is_declined():
    def from_five(sides, rng):
        if sides < 5:
            raise bp.Unsupported("too few")
        return int(rng.random() * sides)

    report = bp.validate(from_five, bp.Probabilities(fair), inputs=DICE)
    assert report
    assert "sides=1 (too few)" in str(report)
    assert "sides=1" not in [one.input for one in report.inputs if one.core]


def test_outcomes_that_never_come_again_never_pass():
    def uniform(rng, top=1):
        return rng.random() * top

    report = bp.validate(uniform, bp.Reference(uniform))
    assert report.verdict == "inconclusive"
    assert "coarser" in report.reason
    assert bp.validate(partial(uniform, top=1.5), bp.Reference(uniform)).verdict == "fail"


def test_a_pass_on_parts_says_so():
    def mask(rng):
        return set(np.flatnonzero(rng.random(40) < 0.5))

    report = bp.validate(mask, bp.Reference(mask), tolerance=0.05)
    assert report
    assert "too many to bound" in report.reason
    assert "total variation" not in report.reason


def test_a_rule_a_budget_and_an_assertion():
    check = partial(bp.assert_follows, die, bp.Reference(die), inputs=SIX, trace=False)
    with pytest.raises(AssertionError, match="The outcome 5 breaks the required rule"):
        check(require=lambda face: face < 5)
    with pytest.raises(bp.Inconclusive) as raised:
        check(calls=300)
    assert raised.value.report.calls <= 300


def test_on_an_executor():
    with ThreadPoolExecutor(2) as pool:
        check = partial(bp.validate, claim=bp.Reference(die), trace=False, executor=pool)
        assert check(die, inputs=SIX, tolerance=0.05)
        assert check(by_remainder, inputs=[{"sides": 40}]).verdict == "fail"


def test_only_what_could_change_is_copied():
    @dataclass(frozen=True)
    class Edge:
        ends: tuple

    locked = np.arange(3)
    locked.flags.writeable = False
    given = {"edges": (Edge((0, 1)),), "locked": locked, "nested": [[0]], "array": np.arange(3)}
    shared = set()

    def sample(rng, **keywords):
        shared.update(name for name in given if keywords[name] is given[name])
        keywords["nested"][0].append(1)
        return len(keywords["nested"][0]), rng.integers(2)

    assert bp.validate(
        sample, bp.Probabilities(lambda **_: {(2, 0): 0.5, (2, 1): 0.5}), inputs=given
    )
    assert shared == {"edges", "locked"}


@pytest.mark.parametrize(
    ("one", "other", "are_equal"),
    [
        (np.array([[1, 2], [3, 4]]), [(1, 2), [np.int8(3), 4]], True),
        ({"a": [1], "b": {2}}, {"b": frozenset([2]), "a": (1,)}, True),
        (float("nan"), np.float32("nan"), True),
        (range(2), np.arange(2.0), True),
        ([1, 2], [2, 1], False),
        ([1, 2], {1, 2}, False),
        ("ab", ["a", "b"], False),
    ],
)
def test_which_outcomes_are_equal(one, other, are_equal):
    assert (frozen(one) == frozen(other)) == are_equal


@pytest.mark.parametrize(
    ("claim", "keywords", "said"),
    [
        (bp.Probabilities(lambda sides: {0: 0.5}), {}, "sum to 0.5"),
        (bp.Probabilities(lambda sides: {0: 2, 1: -1}), {}, "the probability -1"),
        (bp.Probabilities(lambda sides: [0.5, 0.5]), {}, "not {outcome: probability}"),
        (bp.Reference(lambda sides: 1 / 0), {}, "The reference raised ZeroDivisionError"),
        (bp.Reference(lambda sides: object()), {}, "cannot be of the type object"),
        (bp.Reference(lambda faces: 0), {}, "cannot be called with the keywords"),
        (bp.Reference(die), {"inputs": [6]}, "dictionary of keywords"),
        (bp.Reference(die), {"inputs": []}, "inputs is empty"),
        (bp.Reference(die), {"inputs": {"sides": st.just(6)}}, "fixed_dictionaries"),
        (die, {}, "Reference"),
        (bp.Reference(die), {"k": 2}, "k is for batches"),
    ],
)
def test_misuse_is_no_verdict(claim, keywords, said):
    with pytest.raises(bp.InputError, match=said):
        bp.validate(die, claim, **{"inputs": SIX} | keywords)


def test_json_has_the_arguments():
    inputs = [{"sides": np.int64(40)}]
    report = bp.validate(by_remainder, bp.Reference(die), inputs=inputs)
    assert json.loads(json.dumps(report.as_json()))["counterexample"] == {"arguments": inputs[0]}


def test_an_outcome_that_never_varies_is_pointed_out():
    assert "never varied" in bp.validate(die, bp.Reference(die), inputs=[{"sides": 1}]).reason
    assert "never varied" not in bp.validate(die, bp.Reference(die), inputs=SIX).reason
    ones = st.fixed_dictionaries({"sides": st.just(1)})
    assert bp.validate(die, bp.Reference(die), inputs=ones).verdict == "inconclusive"
    with pytest.raises(bp.InputError, match="the same `rng`"):
        bp.validate(die, bp.Reference(die), inputs={"sides": 6, "rng": np.random.default_rng(0)})
    with pytest.raises(bp.InputError, match="gave None"):
        bp.validate(lambda: None, bp.Reference(lambda rng: rng.shuffle([1, 2])))


def test_the_core_has_the_inputs_with_the_fewest_outcomes():
    def shuffle(n, rng):
        return rng.permutation(n)

    sizes = st.fixed_dictionaries({"n": st.integers(0, 30)})
    report = bp.validate(shuffle, bp.Reference(shuffle), inputs=sizes, tolerance=0.2)
    assert [one.input for one in report.inputs if one.core] == ["n=2", "n=3", "n=4"]
    assert report.notes["Largest tried"].startswith("n=30.")


def test_a_long_string_is_tested_by_its_letters():
    def strand(letters="ACGT"):
        return "".join(random.choices(letters, k=20))

    assert bp.validate(partial(strand, "ACCGGT"), bp.Reference(strand)).verdict == "fail"


def test_a_rule_gets_a_dictionary_and_floats_are_pointed_out():
    def pick(rng, kind=float):
        return {"rate": kind(rng.choice([0.1, 0.2]))}

    assert bp.validate(pick, bp.Reference(pick), require=lambda outcome: outcome["rate"] < 1)
    assert "Floats" in bp.validate(partial(pick, kind=np.float32), bp.Reference(pick)).notes


def test_objects_that_print_alike_are_different_inputs():
    class Ring:
        def __init__(self, size):
            self.nodes = list(range(size))

    def plain(ring, rng):
        return rng.choice(ring.nodes)

    rings = st.fixed_dictionaries({"ring": st.builds(Ring, st.integers(1, 30))})
    report = bp.validate(
        lambda ring, rng: rng.choice(ring.nodes[:9]), bp.Reference(plain), inputs=rings
    )
    assert len(report.counterexample.arguments["ring"].nodes) == 10
