"""The examples in the docs run, and what the docs name exists."""

import re
from pathlib import Path

import pytest

import batchproof as bp
from batchproof import catalog
from batchproof.kinds.batches.search import candidates

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def text(name):
    return PAGES[name].read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", text(name), flags=re.DOTALL)


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "python")])
def test_examples(name, tmp_path, capsys, monkeypatch):
    # The whole search has tests of its own, and would take most of the time here.
    monkeypatch.setattr(candidates, "SIZES", candidates.SIZES[:3])
    monkeypatch.setattr(candidates, "EDGES", [])
    if "torch.utils" in text(name):
        pytest.importorskip("torch")
    if "from torchdata" in text(name):
        pytest.importorskip("torchdata")
    monkeypatch.chdir(tmp_path)
    (script := tmp_path / "page.py").write_text("\n".join(blocks(name, "python")), encoding="utf-8")
    exec(compile(script.read_text(encoding="utf-8"), script, "exec"), names := {})
    for test in [value for key, value in names.items() if key.startswith("test_")]:
        test()
    printed = capsys.readouterr().out
    assert all(shown.rstrip() in printed for shown in blocks(name, "text"))


@pytest.mark.parametrize("name", PAGES)
def test_links(name):
    for target in re.findall(r"\]\(([^)#]+)", text(name)):
        assert (PAGES[name].parent / target).exists()


def test_links_to_headings():
    for name, page in PAGES.items():
        for target, anchor in re.findall(r"\]\(([^)#]*)#([^)]+)", text(name)):
            lines = (page.parent / (target or name)).read_text(encoding="utf-8").splitlines()
            headings = [re.sub(r"[^\w -]", "", line) for line in lines if line.startswith("#")]
            assert anchor in ["-".join(heading.lower().split()) for heading in headings]


def test_every_law_and_public_name_is_documented():
    assert all(f"`{name}`" in text("designs.md") for name in catalog.NAMED)
    everything = "".join(map(text, PAGES))
    assert [name for name in bp.__all__ if name not in everything] == []


def test_each_claim_of_the_papers_has_its_test():
    tests = "".join(
        path.read_text(encoding="utf-8") for path in (ROOT / "properties/claims").glob("*.py")
    )
    rows = re.findall(r"\| `([ms]\d+_)` \|", text("claims.md"))
    assert len(rows) == 36
    assert all(re.search(rf"def test_(\w+_)?{row}", tests) for row in rows)
