"""Rules of the source that no linter holds us to."""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
TREES = {
    path: ast.parse(path.read_text(encoding="utf-8"))
    for folder in ("harness", "impls", "oracle")
    for path in (ROOT / folder).rglob("*.py")
}


def test_no_two_classes_share_a_name():
    nodes = (node for tree in TREES.values() for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_a_relative_import_names_a_file_beside_it():
    """An editor cannot follow one across the folders that packaging moves."""
    for path, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.level and node.module:
                target = path.parent / node.module.split(".")[0]
                assert target.is_dir() or target.with_suffix(".py").exists(), path
