"""PyTorch's discrete functions under a trace, against the real ones."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

import batchproof as bp
from batchproof.tracing import Tracer, Untraceable

torch = pytest.importorskip("torch")

TRACER = Tracer()
DRAWS = 2000
FALSE_ALARM = 1e-12  # for each outcome
CHANCES = torch.tensor([[0.1, 0.0, 0.6, 0.3], [1.0, 0.5, 0.0, 0.2]])

CALLS = {
    "randperm": lambda: torch.randperm(3, dtype=torch.int32),
    "randint": lambda: torch.randint(3, (2,)),
    "randint, two bounds": lambda: torch.randint(-1, 2, ()),
    "randint, named": lambda: torch.randint(1, high=4, size=(1, 2)),
    "multinomial": lambda: torch.multinomial(CHANCES[0], 2),
    "multinomial, with replacement": lambda: CHANCES[0].multinomial(2, replacement=True),
    "multinomial, rows": lambda: torch.multinomial(CHANCES, num_samples=2),
    "bernoulli": lambda: torch.bernoulli(CHANCES),
    "bernoulli, in place": lambda: torch.empty(2, dtype=torch.bool).bernoulli_(0.2),
    "Categorical": lambda: torch.distributions.Categorical(CHANCES).sample(),
}


def outcome(tensor):
    return tensor.dtype, tuple(tensor.shape), *tensor.flatten().tolist()


def trace(draw):
    return TRACER.trace(lambda rng: outcome(draw()), {}, np.random.default_rng(0), 3000)


@pytest.mark.parametrize("draw", CALLS.values(), ids=CALLS)
def test_a_traced_function_has_the_real_law(draw):
    law = trace(draw).masses
    counts = Counter(outcome(draw()) for _ in range(DRAWS))
    assert counts.keys() <= law.keys()
    tails = stats.binom(DRAWS, list(law.values()))
    seen = np.array([counts[each] for each in law])
    assert np.minimum(tails.cdf(seen), tails.sf(seen - 1)).min() > FALSE_ALARM / 2


REFUSED = {
    "continuous": (lambda: torch.rand(2).argsort(), "torch.rand"),
    "16 bits": (lambda: CHANCES.half().multinomial(1), "16-bit"),
    "too few items": (lambda: CHANCES[0].multinomial(4), "torch.multinomial"),
    "an option": (lambda: torch.randperm(2, out=torch.empty(2, dtype=torch.int64)), "randperm"),
}


@pytest.mark.parametrize(("draw", "reason"), REFUSED.values(), ids=REFUSED)
def test_a_call_without_a_traced_law_gives_no_trace(draw, reason):
    with pytest.raises(Untraceable, match=reason):
        trace(draw)


def test_an_item_of_weight_zero_that_pytorch_really_returns_fails():
    def sample(weights, k):
        return torch.multinomial(torch.tensor(weights), k + 1)[-k:]

    report = bp.validate(sample, "successive", weights=[1, 2, 0], k=2)
    assert (report.verdict, report.method) == ("fail", "statistical")
    assert "weight is zero" in report.reason
