"""Token samplers: right ones pass however they break ties, and each fault is named."""

import json
import shlex
from functools import partial

import numpy as np
import pytest
from scipy.stats import binom
from token_samplers import sample

import batchproof as bp
from batchproof.kinds.tokens import candidates
from batchproof.oracle.tokens import ORDER

LAST = ("top_k", "top_p", "min_p", "temperature")


@pytest.fixture
def small(monkeypatch):
    """The search without its large vocabularies."""
    monkeypatch.setattr(candidates, "SIZES", [16])
    monkeypatch.setattr(candidates, "TOP_KS", [2, 9])
    monkeypatch.setattr(candidates, "TAILS", {})


def gumbel(logits, rng, *, least=0.0):
    uniform = rng.random(logits.shape, dtype=np.float32).clip(max(least, 1e-30), 1 - least)
    return np.argmax(logits - np.log(-np.log(uniform)), axis=1)


@pytest.mark.slow
@pytest.mark.parametrize("claim", ["tokens", bp.Tokens(per_row=True)])
def test_a_right_sampler_passes_the_whole_search(claim):
    assert "up to 262,144 items" in bp.assert_follows(sample, claim).reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sampler", "words"),
    [(partial(sample, fault="caps top_k"), "top_k"), (partial(gumbel, least=1e-4), "least likely")],
)
def test_faults_of_large_vocabularies(sampler, words):
    report = bp.validate(sampler, "tokens")
    assert (report.verdict, words in report.reason) == ("fail", True)


@pytest.mark.usefixtures("small")
def test_a_pass_names_the_filters_that_were_tried():
    assert "with temperature, top_k, top_p, min_p." in bp.assert_follows(sample, "tokens").reason
    assert "No filter was tried" in bp.assert_follows(gumbel, "tokens").reason


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("tempers too little", "only with temperature on"),
        ("keeps one more", "and top_k keeps at most"),
        ("drops the token at the cut", "only with top_p on"),
        ("sums in float16", "top_p"),
        ("min_p is absolute", "only with min_p on"),
        ("rows share noise", "that of 32 rows before"),
        ("the last rows share noise", "go together"),
        ("calls share noise", "the same row's, 1 call before"),
    ],
)
def test_a_fault_is_named_on_a_small_input(fault, words):
    report = bp.validate(partial(sample, fault=fault), "tokens")
    assert (report.verdict, report.follows) == ("fail", None)
    assert words in report.reason
    assert report.counterexample.items <= 24
    assert not eval(report.replay, {"bp": bp, "sample": partial(sample, fault=fault)})


@pytest.mark.usefixtures("small")
def test_the_order_that_fits_is_named_and_can_be_claimed():
    other = partial(sample, order=LAST)
    assert bp.validate(other, "tokens").follows == f"Tokens(order={LAST})"
    assert bp.validate(other, bp.Tokens(order=LAST))


@pytest.mark.usefixtures("small")
def test_settings_for_each_row():
    wrong = partial(sample, fault="takes row 0's settings")
    assert bp.validate(wrong, bp.Tokens(per_row=True)).verdict == "fail"


@pytest.mark.parametrize("keep", [np.greater_equal, np.greater])
def test_a_tie_at_the_cut_may_be_kept_or_not(keep):
    def by_threshold(logits, top_k, rng):
        cut = np.sort(logits)[:, -top_k, None]
        return gumbel(np.where(keep(logits, cut), logits, -np.inf), rng)

    assert bp.validate(by_threshold, "tokens", inputs={"logits": [1, 0, 2, 0, 0], "top_k": 3})


def test_tied_tokens_may_not_get_more_than_if_all_were_kept():
    def favouring(logits, top_k, rng):
        is_tied = (logits == 0) & ((logits == 0).sum(1, keepdims=True) > 2) & (top_k > 0)
        return gumbel(logits + is_tied, rng)

    report = bp.validate(favouring, "tokens", inputs={"logits": [1, 0, 2, 0, 0], "top_k": 3})
    assert "the tokens at the cut" in report.reason


def test_an_input_that_is_all_ties_is_no_pass():
    report = bp.validate(sample, "tokens", inputs={"logits": [0] * 4, "top_k": 2})
    assert (report.verdict, "nearly any law" in report.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("sampler", "words"),
    [
        (lambda logits: np.zeros(len(logits), int), "is masked"),
        (lambda logits: [1], "gave 1 token for"),
        (lambda logits: np.full(len(logits), 3), "has 3, but"),
    ],
)
def test_a_malformed_call(sampler, words):
    assert words in bp.validate(sampler, "tokens", inputs={"logits": [-np.inf, 0, 1]}).reason


def test_settings_have_their_own_types():
    def typed(logits, temperature, top_k, top_p, rng):
        assert (type(temperature), type(top_k), type(top_p)) == (float, int, float)
        return gumbel(logits / temperature, rng)

    assert bp.validate(typed, "tokens", inputs={"logits": [0, 1], "temperature": 2, "top_p": 1})


def test_false_alarms_stay_under_alpha():
    options = {"inputs": {"logits": [1, 0, 2, 0, -1], "top_k": 3, "rows": 16}, "rare": False}
    runs = (
        bp.validate(sample, "tokens", alpha=0.2, calls=100, seed=s, **options) for s in range(40)
    )
    assert sum(one.verdict == "fail" for one in runs) <= binom.isf(1e-6, 40, 0.2)


def test_every_searched_logit_is_a_bfloat16_and_top_k_has_no_wide_gap():
    inputs = candidates.candidates(ORDER, True, np.random.default_rng(0))
    assert not any((one.logits.view(np.uint32) & 0xFFFF).any() for one in inputs)
    ks = np.unique([filters.top_k for one in inputs for filters in one.filters])[1:]
    assert (ks[0], (ks[1:] / ks[:-1]).max() < 4, 4 * ks[-1] > 262_144) == (1, True, True)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bp.Tokens(order=("top_k", "topp")), "at most once"),
        (lambda: bp.validate(sample, bp.Tokens(order=("top_k",))), "a place in `order`"),
        (lambda: bp.validate(lambda logits, temp=1: 0, "tokens"), "Is `temp` its temperature"),
        (lambda: bp.validate(lambda logits, model: 0, "tokens"), "cannot be called"),
        (lambda: bp.validate(sample, "tokens", k=2), "k is for batches"),
        (lambda: bp.validate(sample, "tokens", inputs={"top_k": 2}), "such as"),
        (lambda: bp.validate(sample, "tokens", inputs={"logits": [-np.inf]}), "finite"),
        (lambda: bp.validate(sample, "tokens", inputs={"logits": [0], "top_p": 0}), "above 0"),
        (lambda: bp.validate(gumbel, "tokens", inputs={"logits": [0], "top_k": 1}), "no param"),
        (lambda: bp.validate_draws([[0]], "tokens", n=2), "can be called"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(bp.InputError, match=cause):
        call()


@pytest.mark.parametrize("code", ["x.softmax(-1)", "torch.softmax(x, -1)", "x.argmax(dim=-1)"])
def test_a_sampler_that_takes_a_tensor_is_told_and_does_not_fail(code):
    torch = pytest.importorskip("torch")
    with pytest.raises(bp.InputError, match=r"torch\.from_numpy"):
        bp.validate(lambda logits: eval(code, {"x": logits, "torch": torch}), "tokens")
    assert bp.validate(lambda logits: logits.argmux(), "tokens").verdict == "fail"


def test_the_command_and_its_replay(command, tmp_path):
    (tmp_path / "own.py").write_text("def sample(logits):\n    return logits.argmin(1)\n")
    words = "validate", "own.py:sample", "--law=tokens", '--inputs=[{"logits": [0, -1e999]}]'
    done = command(*words, "--json")
    assert json.dumps(done.json["counterexample"]["arguments"]["logits"]) == "[[0.0, null]]"
    assert command(*shlex.split(done.json["replay"])[1:]).returncode == 1
