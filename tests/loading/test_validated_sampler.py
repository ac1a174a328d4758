"""A BatchSampler, as batchproof itself judges it."""

import pytest
from training_designs import QUICK, SMALL, WEIGHTS

import batchproof as bp

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*set_vital")


class SameOnEveryRank(bp.BatchSampler):
    rank = 0


class ForgetsItsState(bp.BatchSampler):
    def load_state_dict(self, state):
        pass


@pytest.mark.slow
@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("kind", "verdict"),
    [(bp.BatchSampler, "pass"), (SameOnEveryRank, "fail"), (ForgetsItsState, "fail")],
)
def test_ranks_and_resuming_are_validated(kind, verdict):
    def build(weights, k, seed, rank, ranks):
        return kind(bp.Multinomial(weights, k), 4, seed, rank=rank)

    report = bp.validate(bp.Epochs(build, ranks=2, resume=True), SMALL, **QUICK)
    assert report.verdict == verdict
    assert verdict == "fail" or "Resuming: identical" in str(report)


@pytest.mark.slow
def test_a_stateful_loader_with_set_epoch_is_validated():
    module = pytest.importorskip("torchdata.stateful_dataloader")

    def build(weights, k, seed, rank, ranks):
        sampler = bp.BatchSampler(bp.Multinomial(weights, k), 4, seed, rank=rank)
        return module.StatefulDataLoader(sampler.weighted(weights), batch_sampler=sampler)

    def each_epoch(loader, epoch):
        loader.batch_sampler.set_epoch(epoch)

    report = bp.validate(bp.Epochs(build, 2, each_epoch=each_epoch, resume=True), SMALL, **QUICK)
    assert report
    assert "Resuming: identical" in str(report)


def test_a_live_loader_is_validated_against_a_design(torch):
    sampler = bp.BatchSampler(SMALL, 10, rng=0)
    loader = torch.utils.data.DataLoader(sampler.weighted("abcde"), batch_sampler=sampler)
    assert bp.validate(loader, SMALL, **QUICK)
    assert bp.validate(loader, "multinomial", weights=WEIGHTS, **QUICK)
    with pytest.raises(bp.InputError, match=r"validate\(loader, sampler.design\)"):
        bp.validate(loader, "multinomial")
    sampler.update(bp.Uniform(5, 2))
    assert bp.validate(loader, "uniform", **QUICK)
    assert bp.validate(loader, SMALL, **QUICK).verdict == "fail"
