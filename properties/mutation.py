"""Plant faults with mutmut, and require each group's tests to notice enough of them.

mutmut needs the package in one folder and skips decorated functions, so it works on a copy that is
laid out as installed, with each decorator written as an assignment. A survivor counts against the
score unless equivalent_mutants.toml says why it cannot change an answer.
"""

import argparse
import ast
import os
import random
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from scipy.stats import binomtest

ROOT = Path(__file__).parents[1]


class Group(NamedTuple):
    targets: list[str]
    tests: list[str]  # as pytest's arguments
    required: float
    left_out: str = ""  # tests, as an expression for pytest's -k


GROUPS = {
    "closed-forms": Group(
        # All of impls but the learner, which is a search rather than a closed form.
        targets=[
            "impls/[!_l]*.py",
            "impls/kernels/clipping.py",
            "oracle/laws/*.py",
            *(f"oracle/{name}.py" for name in ("plain", "sums", "vertices")),
        ],
        tests=[
            "properties",
            "tests/oracle/test_exact_answers.py",
            "tests/impls/test_bad_input.py",
            "--ignore=properties/checks",
            "--ignore=properties/test_stand_ins.py",
            "--ignore=properties/test_variance.py",
            "--ignore=properties/claims/test_experiments.py",
        ],
        required=0.95,
        left_out="draws or order_drawn or cvxpy or feasib",
    ),
    "checks": Group(
        targets=[
            "checks/[!_]*.py",
            "kinds/epochs/checks/[!_]*.py",
            "engine/budget.py",
            "engine/evidence.py",
        ],
        # The end-to-end tests take seconds each, which is too slow for thousands of mutants.
        tests=["properties/checks"],
        required=0.92,  # the low end of a fresh sample's interval, before it was labelled
    ),
}
# Samplers are judged by validation, and are not closed forms.
SAMPLING = {"sample", "draw", "_draw", "_draw_one", "_draw_by_clocks", "_with_held_items"}
SAMPLING |= {"_alias", "_tables", "_guide", "_chances", "_arrivals", "_cumulative", "_division"}
SAMPLING |= {"_summary", "_is_crowded", "_most_after_swaps", "rounded", "__repr__"}
# A timeout counts as a death, so it leaves room for a busy machine.
CONFIG = """
[tool.mutmut]
source_paths = ["batchproof"]
only_mutate = {targets}
also_copy = ["properties", "bench", "conftest.py"]
disable_mutation_types = ["string"]
timeout_multiplier = 4
timeout_constant = 3
pytest_add_cli_args = {options}
# The run that finds which tests reach each function has already shown that they pass.
pytest_add_cli_args_clean_run = ["--collect-only"]
pytest_add_cli_args_test_selection = {tests}
"""
DEAD, ALIVE = ("killed", "timeout", "segfault"), ("survived", "no tests")


class Undecorate(ast.NodeTransformer):
    def visit_FunctionDef(self, node):
        if node.name in SAMPLING:
            node.decorator_list.append(ast.parse("(lambda function: function)").body[0].value)
            return node
        names = [ast.unparse(decorator) for decorator in node.decorator_list]
        if names in (["cached_property"], ["property"], ["kernel"], ["summing_kernel"]):
            node.decorator_list = []
            return [node, *ast.parse(f"{node.name} = {names[0]}({node.name})").body]
        return node


def lay_out(work, group):
    shutil.rmtree(work, ignore_errors=True)
    folders = {"harness": "batchproof", "impls": "batchproof/impls", "oracle": "batchproof/oracle"}
    for source, target in (
        folders | {name: name for name in ("properties", "tests", "bench")}
    ).items():
        shutil.copytree(ROOT / source, work / target, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "conftest.py", work)
    targets = [path for pattern in group.targets for path in (work / "batchproof").glob(pattern)]
    for path in targets:
        path.write_text(ast.unparse(Undecorate().visit(ast.parse(path.read_text()))))
    # pytest starts once for each mutant, so it loads no more than it needs.
    options = ["--disable-plugin-autoload", "-p", "_hypothesis_pytestplugin", "--tb=line"]
    options += ["--hypothesis-profile=mutation", "-p", "no:cacheprovider"]
    options += ["-k", f"not ({group.left_out})"] if group.left_out else []
    paths = [path.relative_to(work).as_posix() for path in targets]
    config = CONFIG.format(targets=paths, options=options, tests=group.tests)
    (work / "pyproject.toml").write_text((ROOT / "pyproject.toml").read_text() + config)


def mutants(jobs):
    """The names of them all. mutmut has no command that lists them without running them."""
    from mutmut.__main__ import collect_source_file_mutation_data, copy_src_dir, create_mutants

    copy_src_dir()
    create_mutants(jobs)
    return sorted(name for _, name, _ in collect_source_file_mutation_data(mutant_names=())[0])


def changed_line(name):
    from mutmut.mutation.diff_apply import get_diff_for_mutant

    diff = get_diff_for_mutant(name).splitlines()
    return " ".join(line[1:].strip() for line in diff if line[:1] == "+" and line[:3] != "+++")


def measure(name, options):
    """Whether the group reaches its required score."""
    work = options.work / name
    lay_out(work, GROUPS[name])
    os.chdir(work)
    everyone = chosen = mutants(options.jobs)
    command = ["mutmut", "run", f"--max-children={options.jobs}"]
    if is_sample := options.sample is not None and options.sample < len(everyone):
        # The first of one random order, so that a larger sample extends a smaller one.
        chosen = random.Random(options.seed).sample(everyone, len(everyone))[: options.sample]
        command += chosen
    subprocess.run(command, check=True)
    dead, missed, equivalent = sort_out(name, chosen, is_sample)
    share = least = most = dead / (dead + missed)
    text = f"{dead} died, {missed} survived, {equivalent} equivalent: {share:.1%}"
    if is_sample:
        least, most = binomtest(dead, dead + missed).proportion_ci(0.95)
        text += f" (95% interval {least:.1%} to {most:.1%})"
    required = GROUPS[name].required
    print(f"{name}: of {len(chosen)} of {len(everyone)} mutants, {text}; {required:.0%} required")
    # A sample fails a group only if it shows that the score is too low.
    return most >= required


def sort_out(group, chosen, is_sample):
    """How many died, survived and are equivalent. Prints the survivors, and any stale excuses."""
    listing = subprocess.check_output(["mutmut", "results", "--all=true"], text=True)
    results = dict(line.strip().split(": ") for line in listing.splitlines())
    if undecided := [name for name in chosen if results[name] not in DEAD + ALIVE]:
        raise RuntimeError(f"No result for {len(undecided)} mutants, such as {undecided[0]}.")
    harmless = tomllib.loads((ROOT / "properties" / "equivalent_mutants.toml").read_text())
    excused = {line for kind in harmless.get(group, {}).values() for line in kind["lines"]}
    alive = {name: changed_line(name) for name in sorted(chosen) if results[name] in ALIVE}
    missed = {name: line for name, line in alive.items() if line not in excused}
    for name, line in missed.items():
        print(f"{name}: {line}")
    for line in [] if is_sample else sorted(excused - set(alive.values())):
        print(f"Excused, but no survivor has it: {line}")
    return len(chosen) - len(alive), len(missed), len(alive) - len(missed)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=lambda text: Path(text).resolve(), help="a scratch folder")
    parser.add_argument("--group", choices=GROUPS, help="run this one alone")
    parser.add_argument("--sample", type=int, help="run so many of a group's mutants, at random")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="mutants at a time")
    options = parser.parse_args()
    if options.sample is not None and options.sample < 1:
        parser.error("--sample must be at least 1")
    os.environ |= {"NUMBA_DISABLE_JIT": "1", "OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
    passed = []
    for name in [options.group] if options.group else GROUPS:
        # mutmut reads its settings once in a process.
        with ProcessPoolExecutor(1) as process:
            passed.append(process.submit(measure, name, options).result())
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
