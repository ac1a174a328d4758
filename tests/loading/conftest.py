import pytest

from batchproof.loading import sampler as sampler_module


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a short epoch has several."""
    monkeypatch.setattr(sampler_module, "MIN_BLOCK", 1)
