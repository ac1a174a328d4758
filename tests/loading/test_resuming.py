"""A BatchSampler goes on from a checkpoint, on every rank."""

import io
import subprocess
import sys
from itertools import islice

import pytest
from training_designs import FALLING, RISING, N, assert_weighted_by

import batchproof as bp

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*set_vital")


@pytest.fixture
def stateful_loader():
    module = pytest.importorskip("torchdata.stateful_dataloader")

    def build(design=RISING, rng=0, rank=None, **options):
        sampler = bp.BatchSampler(design, 7, rng, rank=rank)
        return module.StatefulDataLoader(
            sampler.weighted(range(N)), batch_sampler=sampler, collate_fn=list, **options
        )

    return build


def saved(state):
    torch = pytest.importorskip("torch")
    torch.save(state, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


# Resuming


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2},
        {"num_workers": 1, "persistent_workers": True, "snapshot_every_n_steps": 2},
    ],
    ids=["no-workers", "workers", "persistent"],
)
def test_a_stateful_loader_resumes_exactly(stateful_loader, options):
    loader = stateful_loader(**options)
    states = {"before the start": saved(loader.state_dict())}
    first, second = list(loader), []
    for step, batch in enumerate(loader, 1):
        second.append(batch)
        states[step] = saved(loader.state_dict())
    states["after the loop"] = saved(loader.state_dict())
    third, fourth = list(loader), list(loader)
    assert first != second != third != fourth
    for when, expected in {
        "before the start": [first, second],
        3: [second[3:], third],
        7: [[], third],
        "after the loop": [third, fourth],
    }.items():
        fresh = stateful_loader(rng=1, **options)
        fresh.load_state_dict(states[when])
        assert [list(fresh), list(fresh)] == expected, when


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("stop", range(1, 21))
def test_the_sampler_alone_resumes_exactly_after_an_update(stop):
    sampler, fresh = bp.BatchSampler(RISING, 20, rng=0), bp.BatchSampler(FALLING, 20, rng=1)
    next(batches := iter(sampler))
    sampler.update(FALLING)
    list(islice(batches, stop - 1))
    fresh.load_state_dict(sampler.state_dict())
    assert list(fresh) == (list(batches) or list(sampler))
    assert list(fresh) == list(sampler)


def test_resuming_without_the_updated_design_warns_and_is_weighted_rightly(stateful_loader):
    loader, fresh = stateful_loader(), stateful_loader()
    loader.batch_sampler.update(FALLING)
    next(iter(loader))
    fresh.load_state_dict(saved(loader.state_dict()))
    with pytest.warns(UserWarning, match=r"call update\(design\)"):
        rest = list(fresh)
    assert len(rest) == 6
    for batch in rest:
        assert_weighted_by(RISING, batch)


@pytest.mark.filterwarnings("error:This state")
def test_a_state_that_lags_behind_an_update_does_not_undo_it(stateful_loader):
    loader, fresh = stateful_loader(num_workers=1), stateful_loader(FALLING, num_workers=1)
    next(iter(loader))
    loader.batch_sampler.update(FALLING)
    fresh.load_state_dict(saved(loader.state_dict()))
    for batch in fresh:
        assert_weighted_by(FALLING, batch)


def test_set_epoch_skips_ahead_and_never_back():
    sampler, fresh = bp.BatchSampler(RISING, 5, rng=0), bp.BatchSampler(RISING, 5, rng=0)
    epochs = [list(sampler) for _ in range(4)]
    fresh.sampler.set_epoch(2)  # as Lightning calls it
    assert list(fresh) == epochs[2]
    fresh.set_epoch(0)
    assert list(fresh) == epochs[3]


def test_a_pass_that_is_cut_short_spends_its_epoch_and_an_unused_one_does_not():
    sampler, other = bp.BatchSampler(RISING, 5, rng=0), bp.BatchSampler(RISING, 5, rng=0)
    iter(other)
    assert next(iter(other)) == list(sampler)[0]  # noqa: RUF015
    assert list(other) == list(sampler)


# Ranks


def test_every_rank_resumes_its_own_stream_from_one_checkpoint(stateful_loader):
    streams = [list(stateful_loader(rank=rank)) for rank in range(3)]
    assert streams[0] != streams[1] != streams[2] != streams[0]
    next(iter(loader := stateful_loader(rank=0)))
    for rank, stream in enumerate(streams):
        fresh = stateful_loader(rank=rank)
        fresh.load_state_dict(saved(loader.state_dict()))
        assert list(fresh) == stream[1:]


def test_the_rank_comes_from_a_process_group_that_starts_later(torch, monkeypatch):
    fake = pytest.importorskip("torch.testing._internal.distributed.fake_pg")
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "4")
    expected = [list(bp.BatchSampler(RISING, 5, rng=0, rank=rank)) for rank in range(4)]
    assert list(bp.BatchSampler(RISING, 5, rng=0)) == expected[1]
    sampler = bp.BatchSampler(RISING, 5, rng=0)
    torch.distributed.init_process_group("fake", rank=3, world_size=4, store=fake.FakeStore())
    try:
        assert list(sampler) == expected[3]
        assert list(bp.BatchSampler(RISING, 5, rng=0, rank=2)) == expected[2]
    finally:
        torch.distributed.destroy_process_group()


def test_pytorch_is_not_imported():
    code = "import sys, batchproof as bp; bp.BatchSampler(bp.Uniform(4, 2), 1).rank; "
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules"], check=True)
