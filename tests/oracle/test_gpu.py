"""The Triton kernel: its answers, on a GPU or else in the interpreter, and its machine code."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import batchproof as bp
from batchproof import oracle
from batchproof.oracle import dispatch, gpu, plain
from batchproof.oracle.arithmetic import floats
from batchproof.oracle.gpu import shapes

torch = pytest.importorskip("torch")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads this as it is imported
triton = pytest.importorskip("triton")

from batchproof.oracle.gpu import kernel, launches, probe  # noqa: E402
from batchproof.oracle.gpu.job import GpuJob  # noqa: E402

pytestmark = pytest.mark.xdist_group("gpu")  # so that one worker compiles

WEIGHTS = np.array([3, 1e-9, 0, 2, 2, 1e6, 5, 1])
SCALES = 2.0 ** np.array([200, 200, 0, -200, 30, -30, -200, 1])
FEATURES = np.random.default_rng(0).integers(-2, 3, size=(8, 8))
FEATURES[1], FEATURES[2] = FEATURES[0], 0


def kdpp(n, k):
    return bp.KDPP(np.cov(np.random.default_rng(n).normal(size=(n, 2 * n))), k)


DESIGNS = {
    **{f"k-DPP, k={k}": kdpp(k + 2, k) for k in (2, 3, 4, shapes.MAX_K)},
    "k-DPP of every item": kdpp(5, 5),
    **{f"k-DPP of rank {k}": bp.KDPP.from_features(FEATURES[:, :k], k) for k in (4, 5)},
    "k-DPP at extreme scales": bp.KDPP.from_features(FEATURES * SCALES[:, None], 5),
    "uniform": bp.Uniform(7, 5),
    "conditional Poisson": bp.ConditionalPoisson(WEIGHTS, 5),
    "conditional Poisson at extreme scales": bp.ConditionalPoisson(SCALES**5, 5),
    "max-entropy with a held item": bp.ConditionalPoisson.from_inclusion([1, 0, *[0.8] * 5]),
    "Sampford with held items": bp.Sampford(bp.capped_marginals(WEIGHTS[:7], 5)),
    "Sampford": bp.Sampford([0.9, 0, 0.6, 0.7, 0.95, 0.85, 1 - 1e-9, 1e-9]),
    "Poisson": bp.Poisson([0.2, 1, 0.5, 0.7, 0, 0.4]),
    "multinomial": bp.Multinomial([3, 0, 2, 1], 6),
    "multinomial at extreme scales": bp.Multinomial([1e-300, 1, 1e-9, 1e9], 4),
    "multinomial of one item": bp.Multinomial([1], 5),
    "stratified": bp.Stratified([1, 2, 0, 3, 1], 5),
    "residual with held items": bp.Residual([1, 1, 1, 1, 2.5], 6),
}


@pytest.fixture(autouse=True)
def fresh_probes():
    yield
    probe.check_against_the_cpu.cache_clear()


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(shapes, "MIN_OUTCOMES", 1)


def assert_right(found, law):
    expected = plain.moments(((outcome, law.mass(outcome)) for outcome in law.outcomes()), law.n)
    assert_allclose(found.first, floats(expected.first), rtol=0, atol=1e-12)
    assert_allclose(found.second, floats(expected.second), rtol=0, atol=1e-12)


@pytest.mark.parametrize("name", DESIGNS)
def test_it_agrees_with_the_plain_enumerator(name):
    law = DESIGNS[name].law
    assert isinstance(law, gpu.WITH_A_KERNEL)
    assert_right(GpuJob(law, DEVICE).sums(range(law.count())).moments(), law)


@pytest.mark.parametrize(
    "design", [bp.ConditionalPoisson(range(1, 9), 5), bp.Multinomial([1, 2, 3, 4], 5)], ids=repr
)
def test_it_takes_any_range(design):
    on_cpu, on_gpu = oracle.job(design.law), GpuJob(design.law, DEVICE)
    for ends in np.sort(np.random.default_rng(0).integers(on_cpu.count + 1, size=(4, 2))).tolist():
        found, expected = on_gpu.sums(range(*ends)), on_cpu.sums(range(*ends))
        assert_allclose(found.second, expected.second, rtol=1e-12)


def test_heads_spread_over_blocks_programs_slabs_and_launches(monkeypatch):
    """The first 84 heads take two launches, and a head's tails are in up to three blocks."""
    monkeypatch.setattr(launches, "SLAB", 32)
    monkeypatch.setattr(launches, "CELLS", 2 * 2 * 13 * 32)
    monkeypatch.setattr(launches, "SLOTS", 3)
    monkeypatch.setattr(launches, "TAILS", 8)
    law = bp.ConditionalPoisson(np.arange(1, 14), 10).law
    assert_right(GpuJob(law, DEVICE).sums(range(law.count())).moments(), law)


def test_the_public_call_on_an_executor_and_off_it(any_size, monkeypatch):
    monkeypatch.setattr(shapes, "RANGE_OUTCOMES", 11)
    law = bp.ConditionalPoisson([1, 2, 3, 4, 5, 6, 7], 5).law
    job = gpu.job_for(law)
    assert isinstance(job, GpuJob)
    assert len(job.ranges()) == 2
    assert dispatch._tasks(oracle.job(law), "gpu") == job.ranges()
    assert_right(oracle.moments(law, device="gpu"), law)
    with ThreadPoolExecutor(1) as executor:
        assert_right(oracle.moments(law, device="gpu", executor=executor), law)


def fills(design):
    return shapes.fills_a_gpu(oracle.job(design.law, limit=np.inf))


def test_the_manual_gives_the_rule():
    page = (Path(__file__).parents[2] / "docs/scaling.md").read_text(encoding="utf-8")
    sizes, fewest = (
        [int(cell) for cell in re.search(rf"^\| {label} \|(.*)\|$", page, re.M)[1].split("|")]
        for label in ("k", "least n")
    )
    assert sizes == [k for k in range(1, 13) if fills(bp.Uniform(100 if k > 5 else 1024, k))]
    for k, n in zip(sizes, fewest, strict=True):
        assert fills(bp.Uniform(n, k))
        assert not fills(bp.Uniform(n - 1, k))
    assert not fills(bp.Uniform(1025, 5))
    assert not fills(bp.Multinomial(np.ones(1024), 4))
    assert not fills(bp.Poisson(np.full(30, 0.2)))
    assert fills(bp.Sampford([*[1] * 20, *[1 / 8] * 64]))  # held items do not count


@pytest.mark.parametrize("design", [kdpp(200, 3), kdpp(18, 16), kdpp(24, 8)], ids=repr)
def test_a_shape_that_cannot_fill_a_gpu_gets_the_cpus_job(design):
    assert gpu.job_for(design.law).compiled  # so it runs on every core
    found, expected = oracle.moments(design.law, device="gpu"), oracle.moments(design.law)
    assert_array_equal(found.second, expected.second)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_probe_runs_the_laws_own_kernel(name):
    variant = launches.Variant.of(oracle.job(DESIGNS[name].law).strata[-1])
    assert launches.Variant.of(oracle.job(probe._small_law(variant)).strata[-1]) == variant


def test_a_wrong_gpu_is_not_trusted(any_size, monkeypatch):
    monkeypatch.setattr(
        launches, "_heads_before", lambda space, rank: np.full(space.width, min(rank, 1))
    )
    with pytest.raises(RuntimeError, match="differs from the CPU"):
        oracle.moments(bp.Uniform(7, 5).law, device="gpu")


def test_no_gpu_and_no_kernel_are_clear_errors(monkeypatch):
    with pytest.raises(bp.InputError, match="no GPU kernel"):
        oracle.moments(bp.Successive([1, 2, 3], 2).law, device="gpu")
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(bp.InputError, match="sees no GPU"):
        oracle.moments(bp.Uniform(7, 5).law, device="gpu")


@pytest.mark.parametrize("compiler", [None, "/bin/false"], ids=["missing", "failing"])
def test_no_c_compiler_is_a_clear_error(compiler, monkeypatch, tmp_path):
    from triton.runtime.build import compile_module_from_src

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    if compiler:
        monkeypatch.setenv("CC", compiler)
    # A real launch starts with this step, which the interpreter leaves out.
    monkeypatch.setattr(kernel.sum_runs, "run", lambda *_, **__: compile_module_from_src("", "a"))
    with pytest.raises(bp.InputError, match=r"needs a C compiler.*apt install"):
        oracle.moments(bp.Uniform(64, 8).law, device="gpu")


# Compiling needs no GPU, but it needs a process in which Triton is not interpreted.
COMPILER = """
import json, runpy, sys
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import MockTensor

class Driver:
    def get_current_target(self): return GPUTarget("cuda", build["arch"], 32)
    def get_current_device(self): return build["arch"]
    def get_current_stream(self, device): return None

triton.runtime.driver.set_active(Driver())
for line in sys.stdin:
    build = json.loads(line)
    kernel, binaries = runpy.run_path(build["source"])["sum_runs"], set()
    for values, options in build["launches"]:
        values = [MockTensor(getattr(triton.language, v)) if type(v) is str else v for v in values]
        binaries.add(kernel.warmup(*values, grid=(1,), **options).asm["cubin"])
    print(json.dumps([binary.hex() for binary in binaries]), flush=True)
"""


@pytest.fixture(scope="module")
def compiler():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    with subprocess.Popen([sys.executable, "-c", COMPILER], env=environment, **pipes) as process:
        yield process


@pytest.fixture
def flaws_of(compiler, monkeypatch, tmp_path):
    """Compiles the kernel with the arguments of a design's real launches, and reads the result."""

    def run(design, arch=90, source=kernel.__file__):
        calls = []

        def record(*values, grid, warmup, **options):
            values = [str(v.dtype).split(".")[1] if torch.is_tensor(v) else v for v in values]
            calls.append((values, options))
            if len(calls) == 1:  # as if far into a long job
                calls.append(([*values[:-1], 1 << 40], options))

        monkeypatch.setattr(kernel.sum_runs, "run", record)
        GpuJob(design.law, DEVICE).sums(range(design.law.count()))
        build = {"source": str(source), "arch": arch, "launches": calls}
        print(json.dumps(build), file=compiler.stdin, flush=True)
        answer = compiler.stdout.readline()
        assert answer, "The kernel does not compile."
        binary, *others = json.loads(answer)
        (cubin := tmp_path / "kernel.cubin").write_bytes(bytes.fromhex(binary))
        return flaws(cubin, options=calls[0][1]) | ({"recompiles"} if others else set())

    return run


def flaws(cubin, options):
    command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", "-sass", cubin]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    loop = inner_loop(listing)
    reads = 1 + options["ADDENDS"] + options["COPIES"]  # of the lowest item
    if options["MINORS"]:  # four entries that all lanes share, and the rest of each head
        reads += 4 + (options["K"] - 4) * options["LANES"] // 32
    found = {
        "spills": int(re.search(r"STACK:(\d+)", listing)[1]) > 0,
        "barriers": "BAR" in loop,
        "shared memory": int(re.search(r"SHARED:(\d+)", listing)[1]) > 0 or "STS" in loop,
        "stores": "STG" in loop,
        "loads": loop.count("LDG") > reads,
        "calls": "CALL" in loop,  # as a division makes
    }
    return {flaw for flaw, is_found in found.items() if is_found}


def inner_loop(listing):
    """The opcodes of the shortest loop that adds atomically: the loop over a tail's lowest item."""
    pattern = r"/\*([0-9a-f]{4,})\*/\s+(?:@\S+\s+)?(\w+)(.*?);"
    code = [(int(at, 16), opcode, rest) for at, opcode, rest in re.findall(pattern, listing)]
    loops = []
    for end, opcode, rest in code:
        if opcode == "BRA":
            start = int(re.search(r"0x(\w+)", rest)[1], 16)
            loops.append([opcode for at, opcode, _ in code if start <= at <= end])
    return min((loop for loop in loops if {"RED", "REDG", "ATOMG"} & set(loop)), key=len)


@pytest.mark.parametrize(("k", "arch"), [*((k, 90) for k in range(5, shapes.MAX_K + 1)), (5, 80)])
def test_a_minor_stays_in_one_warps_registers(k, arch, flaws_of):
    assert flaws_of(kdpp(k + 3, k), arch) == set()


@pytest.mark.parametrize("name", ["Sampford", "multinomial", "stratified"])
def test_a_product_stays_in_one_warps_registers(name, flaws_of):
    assert flaws_of(DESIGNS[name]) == set()


def test_four_warps_are_noticed(flaws_of, monkeypatch):
    monkeypatch.setattr(launches, "WARPS", 4)
    monkeypatch.setattr(launches, "LANES", 128)
    assert flaws_of(bp.Uniform(7, 5)) >= {"barriers", "shared memory"}


def test_too_many_lanes_are_noticed(flaws_of, monkeypatch):
    monkeypatch.setattr(launches, "LANES", 256)
    assert flaws_of(kdpp(8, 5)) == {"spills"}


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("with_middle += mass", "tl.store(masses, tl.load(masses) + mass)", {"loads", "stores"}),
        ("first_lane: tl.int64", "first_lane", {"recompiles"}),
    ],
    ids=["sums in memory", "a lane that outgrows int32"],
)
def test_a_faulty_kernel_is_noticed(right, wrong, expected, flaws_of, tmp_path):
    source = Path(kernel.__file__).read_text(encoding="utf-8")
    (faulty := tmp_path / "faulty.py").write_text(source.replace(right, wrong), encoding="utf-8")
    assert flaws_of(bp.Uniform(7, 5), source=faulty) == expected
