"""Plant faults with mutmut, and require the properties to notice 95% of them.

mutmut needs the package in one folder and skips decorated functions, so it works on a copy that is
laid out as installed, with each decorator written as an assignment. A survivor counts against the
score unless equivalent_mutants.toml says why it cannot change an answer.
"""

import ast
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
REQUIRED = 0.95
# All of impls but the learner, which is a search rather than a closed form.
TARGETS = ["impls/[!_l]*.py", "impls/kernels/clipping.py", "oracle/laws/*.py"]
TARGETS += [f"oracle/{name}.py" for name in ("plain", "sums", "vertices")]
# Samplers are judged by validation, and are not closed forms.
SAMPLING = {
    "sample",
    "draw",
    "_draw",
    "_alias",
    "_tables",
    "_guide",
    "_chances",
    "_arrivals",
    "_with_held_items",
}
SAMPLING |= {"__repr__"}
CONFIG = """
[tool.mutmut]
source_paths = ["batchproof"]
only_mutate = {targets}
also_copy = ["properties", "bench", "conftest.py"]
disable_mutation_types = ["string"]
timeout_multiplier = 3
pytest_add_cli_args = ["--hypothesis-profile=mutation", "-k", "not (draws or cvxpy or feasib)"]
pytest_add_cli_args_test_selection = [
    "properties", "tests/test_exact_answers.py", "tests/test_bad_input.py",
    "--ignore=properties/test_variance.py", "--ignore=properties/claims/test_experiments.py",
]
"""


class Undecorate(ast.NodeTransformer):
    def visit_FunctionDef(self, node):
        if node.name in SAMPLING:
            node.decorator_list.append(ast.parse("(lambda function: function)").body[0].value)
            return node
        names = [ast.unparse(decorator) for decorator in node.decorator_list]
        if names in (["cached_property"], ["property"], ["summing_kernel"]):
            node.decorator_list = []
            return [node, *ast.parse(f"{node.name} = {names[0]}({node.name})").body]
        return node


def lay_out(work):
    shutil.rmtree(work, ignore_errors=True)
    folders = {"harness": "batchproof", "impls": "batchproof/impls", "oracle": "batchproof/oracle"}
    for source, target in (
        folders | {name: name for name in ("properties", "tests", "bench")}
    ).items():
        shutil.copytree(ROOT / source, work / target, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "conftest.py", work)
    targets = [path for pattern in TARGETS for path in (work / "batchproof").glob(pattern)]
    for path in targets:
        path.write_text(ast.unparse(Undecorate().visit(ast.parse(path.read_text()))))
    config = CONFIG.format(targets=[path.relative_to(work).as_posix() for path in targets])
    (work / "pyproject.toml").write_text((ROOT / "pyproject.toml").read_text() + config)


def changed_line(name):
    from mutmut.mutation.diff_apply import get_diff_for_mutant

    diff = get_diff_for_mutant(name).splitlines()
    return " ".join(line[1:].strip() for line in diff if line[:1] == "+" and line[:3] != "+++")


def main(work, *options):
    lay_out(work)
    os.chdir(work)
    os.environ |= {"NUMBA_DISABLE_JIT": "1", "OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
    subprocess.run(["mutmut", "run", *options], check=True)
    return score()


def score():
    listing = subprocess.check_output(["mutmut", "results", "--all=true"], text=True)
    results = dict(line.strip().split(": ") for line in listing.splitlines())
    harmless = tomllib.loads((ROOT / "properties" / "equivalent_mutants.toml").read_text())
    excused = {line for group in harmless.values() for line in group["lines"]}
    dead = sum(result in ("killed", "timeout", "segfault") for result in results.values())
    alive = {
        name: changed_line(name) for name in results if results[name] in ("survived", "no tests")
    }
    missed = {name: line for name, line in alive.items() if line not in excused}
    for name, line in missed.items():
        print(f"{name}: {line}")
    share = dead / (dead + len(missed))
    print(
        f"{dead} died, {len(missed)} survived, {len(alive) - len(missed)} equivalent: {share:.1%}"
    )
    return share < REQUIRED


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), *sys.argv[2:]))
