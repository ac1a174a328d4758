"""The files of NumPy and PyTorch run no code, and a small one cannot fill the memory."""

import sys

import numpy as np
import pytest

import batchproof as bp
from batchproof.files import Hints, arrays, load, load_draws

VECTORS = [[1.5, -2.25], [0.5, 4.0], [3.0, 1000.125]]


class Trap:
    """Creates a file if it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_no_file_runs_code(tmp_path):
    np.save(tmp_path / "a.npy", np.array([Trap(tmp_path / "ran")]))
    np.savez(tmp_path / "a.npz", np.array([Trap(tmp_path / "ran")]))
    for name in "a.npy", "a.npz":
        with pytest.raises(bp.InputError):
            load(tmp_path / name, "weights", Hints())
    assert not (tmp_path / "ran").exists()


def test_tensors(tmp_path):
    torch = pytest.importorskip("torch")

    def saved(value, **hints):
        torch.save(value, tmp_path / "a.PT")
        return load(tmp_path / "a.PT", "vectors", Hints(**hints))

    x = torch.tensor(VECTORS, requires_grad=True)
    for value in x, x.to_sparse(), list(x), {"x": x}, [{"x": row} for row in x]:
        assert saved(value).tolist() == VECTORS
    assert saved(x[:2].bfloat16()).tolist() == VECTORS[:2]
    assert saved({"x": x, "step": 3}, key="x").tolist() == VECTORS
    torch.save([torch.tensor([2, 1]), torch.tensor([0])], tmp_path / "b.pt")
    [drawn] = load_draws([tmp_path / "b.pt"], Hints())
    assert (drawn.items.tolist(), drawn.sizes.tolist()) == ([2, 1, 0], [2, 1])
    with pytest.raises(bp.InputError, match=r"x, step.*--key"):
        saved({"x": x, "step": 3})
    with pytest.raises(bp.TooLarge):
        saved(torch.ones(1).expand(1 << 40))
    with pytest.raises(bp.InputError, match="only tensors"):
        saved(Trap(tmp_path / "ran"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("version", ["2.6.0", "2.9.1+cpu", "2.10.0a0+git1234"])
def test_an_unsafe_pytorch_loads_nothing(tmp_path, monkeypatch, version):
    torch = pytest.importorskip("torch")
    torch.save(torch.ones(2), path := tmp_path / "a.pt")
    monkeypatch.setattr(torch, "__version__", "2.10.0+cpu")
    assert load(path, "weights", Hints()).tolist() == [1, 1]
    monkeypatch.setattr(torch, "__version__", version)
    monkeypatch.delattr(torch, "load")
    with pytest.raises(bp.InputError, match=r"Install PyTorch 2\.10 or later"):
        load(path, "weights", Hints())


def doubled(value, times):
    return doubled([value, value], times - 1) if times else value


HUGE = {
    "expanded": lambda torch: [torch.ones(1).expand(1 << 40)],
    "sparse": lambda torch: (torch.empty(1 << 20, 1 << 20, layout=torch.sparse_coo),),
    "listed often": lambda torch: [torch.ones(1 << 14)] * (1 << 14),
    "views": lambda torch: list(torch.ones(1 << 18).expand(1 << 10, -1)),
    "records": lambda torch: {"rows": [{"x": torch.ones(1).expand(1 << 40)}]},
    "nested": lambda torch: doubled(torch.ones(1), 60),
    "no columns": lambda torch: [torch.ones(1 << 40, 0)],
    "text": lambda torch: ["a" * (1 << 14)] * (1 << 14),
}


@pytest.mark.parametrize("build", HUGE.values(), ids=HUGE)
def test_a_small_file_of_huge_lists_is_refused_unexpanded(tmp_path, monkeypatch, build):
    torch = pytest.importorskip("torch")
    torch.save(build(torch), tmp_path / "a.pt")
    monkeypatch.delattr(arrays, "json")  # so that a missed limit cannot fill the memory
    with pytest.raises(bp.TooLarge, match="cells"):
        load(tmp_path / "a.pt", "vectors", Hints())


def test_sparse_rows_are_read_unless_an_index_is_out_of_range(tmp_path):
    torch = pytest.importorskip("torch")
    torch.save([row.to_sparse() for row in torch.tensor(VECTORS)], path := tmp_path / "a.pt")
    assert load(path, "vectors", Hints()).tolist() == VECTORS
    torch.save(torch.sparse_coo_tensor([[2]], [1.0], [2], check_invariants=False), path)
    with pytest.raises(bp.InputError, match="damaged"):
        load(path, "weights", Hints())


def test_tensors_without_pytorch(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    (tmp_path / "a.pt").touch()
    with pytest.raises(bp.InputError, match="pip install torch"):
        load(tmp_path / "a.pt", "weights", Hints())
