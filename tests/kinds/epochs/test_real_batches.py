"""Indices stand in for a loader's examples only where real batches are seen to agree with them."""

from dataclasses import dataclass

import numpy as np
import pytest

import batchproof as bp
from batchproof import effort
from batchproof.kinds.epochs.loaders import indexed

torch = pytest.importorskip("torch")
data = torch.utils.data
Loader, collate, pad = data.DataLoader, data.default_collate, torch.nn.utils.rnn.pad_sequence
QUICK = {"tolerance": 0.2}

N = 60
rng = np.random.default_rng(0)
ROWS = [{"x": rng.normal(size=3), "y": i % 2, "text": f"row {i}"} for i in range(N)]
SEQUENCES = [torch.tensor([7, *rng.integers(1, 99, 1 + i % 5)]) for i in range(N)]
PAIRS = data.TensorDataset(torch.randn(N, 3), torch.arange(N) % 3)


class Computed(data.Dataset):
    def __init__(self, example):
        self.example = example

    def __len__(self):
        return N

    def __getitem__(self, index):
        return self.example(index)


@dataclass
class Record:
    features: np.ndarray


def column(name):
    return lambda rows: torch.tensor(np.array([row[name] for row in rows]))


def longest_first(rows):
    return pad(sorted(rows, key=len, reverse=True), batch_first=True)


FAITHFUL = {
    "as they come": (ROWS, None),
    "listed": (ROWS, list),
    "transposed": (PAIRS, lambda rows: tuple(zip(*rows, strict=True))),
    "in single precision": (ROWS, lambda rows: column("x")(rows).float()),
    "scaled, beside labels": (ROWS, lambda rows: (column("x")(rows) / 3, column("y")(rows))),
    "only text": (ROWS, lambda rows: [row["text"] for row in rows]),
    "padded, time first": (SEQUENCES, pad),
    "padded on the left": (SEQUENCES, lambda rows: pad(rows, True, -100, "left")),
    "sorted and padded": (SEQUENCES, longest_first),
    "joined": (SEQUENCES, torch.cat),
    "packed": (SEQUENCES, lambda rows: torch.nn.utils.rnn.pack_sequence(rows, False)),
    "objects": (Computed(lambda i: Record(ROWS[i]["x"])), list),
    "augmented, beside labels": (Computed(lambda i: (torch.randn(3), i % 5)), None),
    "all alike": (data.TensorDataset(torch.zeros(N, 2)), None),
    "equal rows in a list": (ROWS[:-1] + ROWS[:1], None),
}


@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize(("examples", "collate_fn"), FAITHFUL.values(), ids=FAITHFUL)
def test_a_faithful_loader_passes_and_says_how_much_was_real(examples, collate_fn, size):
    loader = Loader(examples, size, shuffle=True, collate_fn=collate_fn)
    assert "120 examples in" in bp.assert_follows(loader, "each-once", **QUICK).reason


def with_a_substitute(rows):
    """One example gives way to another of its label."""
    return collate([ROWS[2] if row is ROWS[4] else row for row in rows])


class Dropping(Computed):
    def __getitems__(self, indices):
        return [self[index] for index in indices if index != 17]


UNFAITHFUL = {
    "one is dropped": (ROWS, lambda rows: collate([one for one in rows if one is not ROWS[41]])),
    "one is added": (ROWS, lambda rows: collate([*rows, rows[0]])),
    "one is replaced": (ROWS, with_a_substitute),
    "half of a padded batch": (SEQUENCES, lambda rows: pad(rows[::2], True)),
    "a joined batch is cut": (SEQUENCES, lambda rows: torch.cat(rows)[:20]),
    "a neighbour for a bad one": (Computed(lambda i: ROWS[i + (i == 9)]), None),
    "half of the data twice": (Computed(lambda i: ROWS[i // 2]), None),
    "always the first": (Computed(lambda i: ROWS[0]), None),
    "the index is ignored": (Computed(lambda i: ROWS[torch.randint(N, ())]), None),
    "a bulk read loses one": (Dropping(ROWS.__getitem__), None),
    "nothing comes through": (ROWS, lambda rows: column("x")(rows) + 1),
    "the data is missing": (Computed(lambda i: ROWS[N]), None),
}


@pytest.mark.parametrize("is_built", [False, True])
@pytest.mark.parametrize(("examples", "collate_fn"), UNFAITHFUL.values(), ids=UNFAITHFUL)
def test_otherwise_it_asks_where_the_indices_are(examples, collate_fn, is_built):
    loader = Loader(examples, 7, collate_fn=collate_fn)
    sample = bp.Epochs(lambda weights, k: loader) if is_built else loader
    with pytest.raises(bp.InputError, match="index="):
        bp.validate(sample, "each-once", weights=np.ones(N), k=7, **QUICK)


def with_iter(change):
    class Changing(Loader):
        def __iter__(self):
            return change(super().__iter__())

    return Changing(PAIRS, 6, shuffle=True)


def are_real(batch):
    return isinstance(batch, list)


OWN_ITER = {
    "unpacks": lambda batches: ((x.float(), y) for x, y in batches),
    "takes a field": lambda batches: (batch[0] for batch in batches),
    "slices the fields": lambda batches: (batch[:1] for batch in batches),
    "skips real ones": lambda batches: (b for b in batches if not are_real(b) or b[1][0]),
    "halves real ones": lambda batches: ([b[0][:3]] if are_real(b) else b for b in batches),
}


@pytest.mark.parametrize("claim", ["shuffle", "uniform"])
@pytest.mark.parametrize("change", OWN_ITER.values(), ids=OWN_ITER)
def test_an_iter_that_treats_indices_otherwise_gets_no_verdict(change, claim):
    with pytest.raises(bp.InputError, match="index="):
        bp.validate(with_iter(change), claim, **QUICK)


def test_a_data_set_that_shuffles_itself_is_not_failed_for_its_sampler():
    class Reordered(Computed):
        def set_epoch(self, epoch):
            order = np.random.default_rng(epoch).permutation(N)
            self.example = lambda index: ROWS[order[index]]

    def set_epoch(loader, epoch):
        loader.dataset.set_epoch(epoch)

    loader = bp.Epochs(lambda w, k: Loader(Reordered(ROWS.__getitem__), k), each_epoch=set_epoch)
    with pytest.raises(bp.InputError, match="index="):
        bp.validate(loader, "shuffle", weights=np.ones(N), k=6)


def test_a_data_set_may_need_its_epoch_before_it_loads():
    def set_epoch(loader, epoch):
        loader.dataset.example = ROWS.__getitem__

    loader = bp.Epochs(lambda w, k: Loader(Computed(None), k), each_epoch=set_epoch)
    bp.assert_follows(loader, "each-once", weights=np.ones(N), k=6, **QUICK)


@pytest.mark.parametrize("is_sharded", [False, True])
def test_ranks_that_list_their_files_in_other_orders(is_sharded):
    def build(weights, k, rank, ranks):
        files = [f"{i}.jpg" for i in np.random.default_rng(rank).permutation(N)]
        places = range(rank, N, ranks)
        return (
            Loader(data.Subset(files, places), k)
            if is_sharded
            else Loader(files, k, sampler=places)
        )

    with pytest.raises(bp.InputError, match="Ranks 0 and 1 hold different examples"):
        bp.validate(bp.Epochs(build, ranks=2), "each-once", weights=np.ones(N), k=6)


def test_a_pass_says_if_no_real_epoch_ended(monkeypatch):
    monkeypatch.setattr(effort, "REAL_EXAMPLES", 10)
    monkeypatch.setattr(indexed, "RELOADED", 10)
    reason = bp.assert_follows(Loader(ROWS, 6), "each-once", **QUICK).reason
    assert "in a field with 12 values. Not every real epoch was run to its end." in reason


@pytest.mark.parametrize("is_built", [False, True])
def test_a_weight_for_each_listing_makes_each_an_item(is_built):
    weights = np.arange(1.0, 2 * N + 1)
    sampler = data.WeightedRandomSampler(weights, 2 * N)
    loader = Loader(data.ConcatDataset([PAIRS, PAIRS]), 12, sampler=sampler)
    stated = {"weights": weights, "k": 12} if is_built else {}
    bp.assert_follows(
        bp.Epochs(lambda w, k: loader) if is_built else loader, "multinomial", **stated, **QUICK
    )


def test_real_batches_come_through_the_workers():
    def collate_fn(rows):
        return collate(rows[1:] if data.get_worker_info() else rows)

    options = {"num_workers": 1, "multiprocessing_context": "fork"}
    with pytest.raises(bp.InputError, match="did not hold"):
        bp.validate(Loader(ROWS, 6, collate_fn=collate_fn, **options), "each-once")


def test_a_loader_that_cannot_be_sent_to_its_workers_is_no_pass():
    options = {"num_workers": 1, "multiprocessing_context": "spawn"}
    with pytest.raises(bp.InputError, match="On its real data"):
        bp.validate(Loader(ROWS, 6, True, collate_fn=lambda rows: rows, **options), "uniform")


def test_a_sampler_with_its_own_entropy_is_compared_on_the_same_indices():
    class Unseeded(data.Sampler):
        def __iter__(self):
            return iter(np.random.default_rng().permutation(N).tolist())

    bp.assert_follows(Loader(ROWS, 6, sampler=Unseeded()), "each-once", **QUICK)


@pytest.mark.parametrize(
    ("sampler", "kind"), [(range(1, N + 1), "malformed"), (map(int, "x"), "exception")]
)
def test_the_samplers_own_faults_still_fail(sampler, kind):
    assert bp.validate(Loader(ROWS, 6, sampler=sampler), "each-once").finding.kind == kind


def test_an_order_that_collating_changes_cannot_be_claimed():
    loader = Loader(SEQUENCES, 6, shuffle=True, collate_fn=longest_first)
    with pytest.raises(bp.InputError, match="Order is claimed"):
        bp.validate(loader, "shuffle", ordered=True)


def part(*places):
    return data.Subset(PAIRS, np.r_[places])


@pytest.mark.parametrize(
    ("examples", "words"),
    [
        (part(slice(10, 50)), "On 40 items"),
        (data.ConcatDataset([part(slice(0, 20)), part(slice(30, 60))]), "On 50 items"),
        (data.Subset(part(slice(10, 50)), range(0, 40, 2)), "On 20 items"),
        (part(slice(0, 30), 3), "Item 3 came twice"),
        (data.ConcatDataset([part(slice(0, 31)), part(slice(30, 60))]), "Item 30 came twice"),
        (data.ConcatDataset([PAIRS, PAIRS]), "60 items came more than once"),
    ],
)
def test_the_items_are_the_distinct_examples_that_are_listed(examples, words):
    report = bp.validate(Loader(examples, 5), "each-once", **QUICK)
    assert words in report.reason
    assert bool(report) == ("came" not in words)


def test_a_subset_of_all_the_items_keeps_their_numbers():
    loader = bp.Epochs(lambda weights, k: Loader(data.Subset(PAIRS, range(N)[::-1]), k))
    options = {"weights": np.ones(N), "k": 6, "require": lambda batch: batch[0] > batch[1]}
    bp.assert_follows(loader, "each-once", **options, **QUICK)


@pytest.mark.parametrize("overlap", [0, 1])
def test_shards_of_a_split(overlap):
    def build(weights, k, rank, ranks):
        places = range(rank * 20, min(rank * 20 + 20 + overlap, 40))
        return Loader(data.Subset(part(slice(10, 50)), places), k)

    report = bp.validate(bp.Epochs(build, ranks=2), "each-once", weights=np.ones(40), k=4, **QUICK)
    assert report.verdict == ("fail" if overlap else "pass")


@pytest.mark.parametrize("labels", [[i % 2 for i in range(N)], torch.arange(N) // 2, [0] * N])
def test_numbers_that_could_be_labels_are_asked_about(labels):
    loader = bp.Epochs(lambda weights, k: Loader(labels, k, shuffle=True))
    with pytest.raises(bp.InputError, match="If they are labels"):
        bp.validate(loader, "shuffle", weights=np.ones(N), k=6)


@pytest.mark.parametrize("examples", [[0, *np.linspace(0.1, 9, N - 1)], range(1000, 1000 + N)])
def test_numbers_that_cannot_be_indices_are_examples(examples):
    loader = bp.Epochs(lambda weights, k: Loader(examples, k, True, collate_fn=list))
    bp.assert_follows(loader, "shuffle", weights=np.ones(N), k=6, **QUICK)


@pytest.mark.parametrize(
    "batch", [torch.linspace(0.5, 1, 4), (torch.arange(4) % 2, torch.arange(4))], ids=str
)
def test_features_and_labels_are_no_indices(batch):
    with pytest.raises(bp.InputError, match="not item indices"):
        bp.validate(bp.Epochs(lambda w, k: [batch]), "each-once", weights=np.ones(4), k=4)
