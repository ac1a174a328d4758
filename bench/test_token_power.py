"""The rows that catch a token sampler's fault, beside χ², and whether a cosine of 0.99 would."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import chi2
from token_samplers import sample

import batchproof as bp
from batchproof.impls.tokens import filtered
from batchproof.oracle.tokens import ORDER, Filters

pytestmark = pytest.mark.slow
ALPHA, RUNS, ROWS, MOST_ROWS = 1e-6, 15, 64, 1 << 17
LEAST_EXPECTED = 5  # in a cell of χ², as is usual
ZIPF = -np.log1p(np.arange(50.0))
FAULTS = {
    "tempers too little": (ZIPF, Filters(temperature=0.5)),
    "keeps one more": (ZIPF, Filters(top_k=20)),
    "caps top_k": (-np.log1p(np.arange(1500)), Filters(top_k=1200)),
    "drops the token at the cut": (ZIPF, Filters(top_p=0.9)),
    "cuts before the temperature": (ZIPF, Filters(0.8, 0, 0.9)),
    "min_p is absolute": (ZIPF, Filters(min_p=0.024)),
    "rows share noise": (ZIPF, Filters()),
    "calls share noise": (ZIPF, Filters()),
}


def pearson_rejects(counts, due):
    """Neighbours are pooled until a cell is expected often enough. A stray token rejects."""
    expected = counts.sum() * due
    cells = np.unique((expected.cumsum() - expected) // LEAST_EXPECTED, return_inverse=True)[1]
    seen, expected = np.bincount(cells, counts[: len(due)]), np.bincount(cells, expected)
    pearson = ((seen - expected) ** 2 / expected).sum()
    return counts[len(due) :].any() or pearson > chi2.isf(ALPHA, max(len(seen) - 1, 1))


@pytest.mark.parametrize("fault", FAULTS)
def test_rows_to_catch_a_fault(benchmark, fault):
    logits, filters = FAULTS[fault]
    logits, sampler = np.float32(logits), partial(sample, fault=fault)
    if fault == "cuts before the temperature":
        sampler = partial(sample, order=(*ORDER[1:], "temperature"))
    law = filtered(logits, filters, ORDER)
    due = law.weights[: law.possible] / law.weights[: law.possible].sum()

    def ours(seed):
        given = {"logits": logits, "rows": ROWS, **filters._asdict()}
        report = bp.validate(sampler, "tokens", inputs=given, alpha=ALPHA, seed=seed, seconds=600)
        assert report.verdict == "fail"
        return report.inputs[0].draws * ROWS

    def counts_so_far(seed):
        rng, counts = np.random.default_rng(seed), np.zeros(len(logits))
        for _ in range(MOST_ROWS // ROWS):
            tokens = sampler(np.tile(logits, (ROWS, 1)), *filters, rng)
            yield (counts := counts + np.bincount(tokens.ravel(), minlength=len(logits)))

    def theirs():
        """The fixed number of rows at which half of the runs reject."""
        for counts in zip(*map(counts_so_far, range(RUNS)), strict=True):
            if np.mean([pearson_rejects(one, due) for one in counts]) >= 0.5:
                return counts[0].sum()
        return np.inf

    rows = benchmark.pedantic(lambda: np.median([ours(seed) for seed in range(RUNS)]), rounds=1)
    *_, counts = counts_so_far(0)
    cosine = counts[: len(due)] @ due / np.linalg.norm(counts) / np.linalg.norm(due)
    peer = theirs()
    note = f"{rows:,.0f} rows against {peer:,.0f}, and a cosine of {cosine:.4f}"
    facts = {"size": len(logits), "peer": "χ², in rows", "ratio": min(peer, MOST_ROWS) / rows}
    benchmark.extra_info.update(facts, note=note)
