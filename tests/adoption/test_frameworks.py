"""What the hooks, and the `sitecustomize` of `syncprove run`, take from each framework. No GPU is needed."""

import ast
import collections
import json
import os
import re
import shutil
import sys
import warnings
from types import ModuleType, SimpleNamespace

import pytest

from adoption import sources
from adoption.programs import CUTE, SITE, TILELANG, TRITON, environment, hints_in, need, run_program
from adoption.sources import package
from cli.kernels import BARRIER, RACY, SAFE, WRITE_OWN, kernel, module
from harness import toolkit

Metadata = collections.namedtuple("Metadata", "name num_warps num_ctas shared")

# Each thread reads its own word if `n` is a multiple of 16, and otherwise one of the other warp.
READ_BY_REMAINDER = """and.b32 %at, %n, 15; setp.eq.u32 %p, %at, 0; selp.u32 %at, 0, 32, %p; xor.b32 %at, %at, %t;
sub.u32 %at, %at, %t; mad.lo.u32 %at, %at, 4, %own; ld.shared.u32 %v, [%at]; st.global.u32 [%out], %v;"""


def compiled(text, name, arguments="%out: !tt.ptr<i32>, %n: i32 {tt.divisibility = 16 : i32}"):
    """Stands in for a kernel of Triton's."""
    stages = {"ptx": module(text), "ttgir": f"module {{\n  tt.func public @{name}({arguments}) {{\n"}
    return SimpleNamespace(name=name, asm=stages, metadata=Metadata(name, 2, 1, 0))


def fake_module(monkeypatch, name, **attributes):
    fake = ModuleType(name)
    vars(fake).update(attributes)
    monkeypatch.setitem(sys.modules, name, fake)
    return fake


def test_a_proof_rests_on_a_specialisation_and_an_edit_does_not():
    syncprove = package()
    bare = kernel("k", WRITE_OWN, READ_BY_REMAINDER)
    assert syncprove.check(module(bare), block=64).verdict == "faulty"
    assert syncprove.check(compiled(bare, "k"), assume="n > 0").verdict == "proved"
    edited = syncprove.optimize(compiled(kernel("k", WRITE_OWN, BARRIER, READ_BY_REMAINDER), "k")).ptx
    assert BARRIER in edited and "trap" not in edited


@pytest.mark.parametrize(
    "arguments",
    [
        "%a: i32, %n: i32 {tt.divisibility = 16 : i32}",
        "%out: !tt.ptr<i32>, %n: i32 {tt.divisibility = 16 : i32}, %more: i32",
        '%out: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %n: i32 loc("%n: i32 {tt.divisibility = 16")',
    ],
)
def test_nothing_is_assumed_of_parameters_that_do_not_fit(arguments):
    assert package().check(compiled(kernel("k", WRITE_OWN, READ_BY_REMAINDER), "k", arguments)).verdict == "faulty"


def test_triton_facts_name_the_right_parameters(tmp_path):
    need("triton")
    program = TRITON + "compile_product(); compile_product(80); compile_product(num_ctas=2)"
    run_program(tmp_path, program, tmp_path / "cold")
    hints = hints_in(tmp_path / "cold")
    (ampere,) = [hint for hint in hints if "sm_80" in hint["ptx"]]
    (pair,) = [hint for hint in hints if hint["flags"].get("cluster") in (["2"], ["2,1,1"], ["1,2,1"])]
    (single,) = [hint for hint in hints if hint not in (ampere, pair)]
    assert (single["kernel"], single["origin"], single["cubin"][:4]) == ("product", "triton", b"\x7fELF")
    assert {"cluster": ["1"]} | single["flags"] | {"shared": None} == {
        "block": ["128"],
        "cluster": ["1"],
        "shared": None,
        "box": ["param1=16384", "param6=4096", "param13=8192"],
        "assume": ["param12 % 16 == 0", "param18 % 16 == 0"],
    }
    # With no tensor maps the descriptors spread further, and some versions lose track of the other parameters.
    assert not {"box", "assume"} & set(ampere["flags"])
    run_program(tmp_path, program, tmp_path / "warm")
    assert hints_in(tmp_path / "warm") == hints


def test_triton_product_needs_no_flags_to_be_proved_or_edited(tmp_path):
    package(), need("triton")
    program = """
import syncprove
plain, habits = compile_product(), ["elected-lane", "proxy-fence"]
report = syncprove.check(plain, allow=habits)
assert report.verdict == "proved", report
syncprove.triton.enable("opt", fail=True, allow=habits)
edited = compile_product().asm["ptx"]
assert edited.count("bar.sync") < plain.asm["ptx"].count("bar.sync")
(report,) = syncprove.triton.reports()
assert report.verdict == "proved" and "% 16" not in str(report.kernels[0].assumptions), report
"""
    run_program(tmp_path, TRITON + program)


@pytest.fixture
def inductor(monkeypatch, tmp_path):
    """As in PyTorch, results hold kernels that another process made: whole, or by their key in Triton's cache."""
    fake_module(monkeypatch, "triton", knobs=None, JITFunction=type("JITFunction", (), {}))
    result = {"__init__": lambda self, kernel: vars(self).update(kernel=kernel, compile_meta={})}
    result["make_launcher"] = lambda self: "launcher"
    return fake_module(
        monkeypatch,
        "torch._inductor.runtime.triton_heuristics",
        TritonCompileResult=type("TritonCompileResult", (), result),
        StaticTritonCompileResult=type("StaticTritonCompileResult", (), result),
        triton_cache_dir=lambda _: tmp_path,
        triton_hash_to_path_key=str,
    )


def test_kernels_of_workers_are_reported_once_and_refused_every_time(inductor, tmp_path):
    hook = package().triton
    (tmp_path / "key").mkdir()
    (tmp_path / "key/racy.ptx").write_text(module(RACY))
    (tmp_path / "key/racy.json").write_text(json.dumps(Metadata("racy", 2, 1, 0)._asdict()))
    (tmp_path / "key/__grp__racy.json").write_text("{}")
    racy = inductor.StaticTritonCompileResult(SimpleNamespace(name="racy", hash="key"))
    hook.enable(fail=True)
    try:
        for _ in range(2):
            assert inductor.TritonCompileResult(compiled(SAFE, "safe")).make_launcher() == "launcher"
            with pytest.raises(hook.SynchronizationError, match=r"error\[race\]"):
                racy.make_launcher()
        with pytest.raises(hook.SynchronizationError, match="`lost` was not checked"):
            inductor.StaticTritonCompileResult(SimpleNamespace(name="lost", hash="none")).make_launcher()
    finally:
        hook.disable()
    assert [report.verdict for report in hook.reports()] == ["proved", "faulty"]
    assert racy.make_launcher() == "launcher"


def test_a_habit_is_told_once_and_hides_nothing_else(inductor):
    hook = package().triton

    def unfenced(name, *more):
        """The fence comes only after the barrier."""
        store = """setp.eq.u32 %p, %t, 0; fence.proxy.async;
        @%p cp.async.bulk.global.shared::cta.bulk_group [%out], [tile], 256;
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"""
        stand_in = compiled(kernel(name, WRITE_OWN, BARRIER, store, *more), name)
        stand_in.asm["ptx"] = stand_in.asm["ptx"].replace("sm_80", "sm_90")
        return inductor.TritonCompileResult(stand_in)

    hook.enable()
    try:
        with warnings.catch_warnings(record=True) as told:
            warnings.simplefilter("always")
            for result in (unfenced("first"), unfenced("second"), unfenced("third", "st.shared.u32 [tile+512], %t;")):
                result.make_launcher()
    finally:
        hook.disable()
    first, third = (str(warning.message) for warning in told)
    assert "warning[proxy-fence]" in first and "not repeated" in first
    assert "error[race]" in third and "warning[proxy-fence]" not in third
    assert [report.kernels[0].findings[0].rule for report in hook.reports()[:2]] == ["proxy-fence"] * 2


def test_cute_hook_and_objects(tmp_path):
    package(), need("nvidia_cutlass_dsl")
    program = """
import syncprove
def fails(error, cause, action):
    try:
        action()
    except error as raised:
        assert cause in str(raised), raised
    else:
        raise AssertionError(cause)
fails(syncprove.InputError, "cute.enable()", lambda: syncprove.check(compile_mirrors(True)))
syncprove.cute.enable(fail=True)
mirrors = compile_mirrors(True)
assert [report.verdict for report in syncprove.cute.reports()] == ["proved", "proved"]
assert [kernel.verdict for kernel in syncprove.check(mirrors).kernels] == ["proved", "proved"]
assert [kernel.verdict for kernel in syncprove.optimize(mirrors).kernels] == ["proved", "proved"]
assert len(syncprove.check(mirrors, kernel="_1$", format="json").kernels) == 1
fails(syncprove.SynchronizationError, "tile[t] = data[t]", lambda: compile_mirrors(False))
"""
    run_program(tmp_path, CUTE + program)


def test_cute_hint(tmp_path):
    need("nvidia_cutlass_dsl")
    image = run_program(tmp_path, CUTE + "print(compile_fetch().ir_module)", tmp_path / "spool")
    (hint,) = hints_in(tmp_path / "spool")
    first, second = re.findall(r"_param_(\d+)\[128\]", hint["ptx"])
    shapes = {"block": ["32,1,1"], "grid": ["2,1,1"], "cluster": ["2,1,1"]}
    assert hint["flags"] == shapes | {"box": [f"param{first}=8192", f"param{second}=4096"]}
    escaped = re.search(r'@kernels_binary\("(.*?)"\)', image)[1].encode()
    loaded = re.sub(rb"\\(\\|..)", lambda code: code[1] if code[1] == b"\\" else bytes([int(code[1], 16)]), escaped)
    assert hint["cubin"] in loaded


def test_tilelang_hint_and_then_hook_on_the_warm_cache(tmp_path):
    package(), need("tilelang"), toolkit.find("nvcc")
    run_program(tmp_path, TILELANG + "compile_product()", tmp_path / "spool")
    (hint,) = hints_in(tmp_path / "spool")
    shapes = {"block": ["256,1,1"], "grid": ["2,1,1"], "cluster": ["1"], "shared": ["24576"]}
    assert hint["flags"] == shapes | {"box": ["param0=8192", "param1=4096"]}
    assert any(hint["cubin"] in library.read_bytes() for library in tmp_path.rglob("*.so"))
    program = """
import syncprove
syncprove.tilelang.enable(fail=True, allow=["elected-lane", "warpgroup-wait"])
assert compile_product().artifact is None
(report,) = syncprove.tilelang.reports()
assert report.verdict == "proved", report
"""
    run_program(tmp_path, TILELANG + program)


@pytest.fixture
def extensions(monkeypatch):
    return fake_module(
        monkeypatch,
        "torch.utils.cpp_extension",
        LIB_EXT=".so",
        torch=SimpleNamespace(cuda=SimpleNamespace(device_count=lambda: 1, get_device_capability=lambda _: (8, 9))),
        _get_cuda_arch_flags=lambda flags=None: [] if flags else ["-gencode=arch=compute_90,code=sm_90"],
        _import_module_from_library=lambda name, path, is_python_module: name,
    )


@pytest.mark.parametrize(
    ("own", "added"),
    [
        (["-gencode", "arch=compute_90a,code=sm_90a"], ["-gencode=arch=compute_90a,code=compute_90a", "-lineinfo"]),
        (["-arch=native", "-G"], ["-gencode=arch=compute_89,code=compute_89"]),
        (["-arch=sm_90", "-lineinfo"], []),
    ],
)
def test_extension_with_targets_of_its_own_gets_their_ptx(extensions, own, added):
    hook = package().cpp_extension
    hook.enable()
    try:
        assert extensions._get_cuda_arch_flags(own) == added
    finally:
        hook.disable()


def test_extension_is_checked_before_it_is_loaded(extensions, tmp_path):
    syncprove = package()
    sources.cuobjdump()
    (tmp_path / "a.cu").write_text(sources.RACY + "void launch(float* out) { mirror<<<1, 128>>>(out, 2); }\n")

    def build(name):
        flags = [*extensions._get_cuda_arch_flags(), "-shared", "-cudart=none", "-Xcompiler=-fPIC"]
        toolkit.run([toolkit.find("nvcc"), *flags, tmp_path / "a.cu", "-o", tmp_path / f"{name}.so"])
        extension = ModuleType(name)
        extension.__file__ = str(tmp_path / f"{name}.so")
        return extension

    with pytest.raises(syncprove.InputError, match="holds no PTX"):
        syncprove.check(build("bare"))
    (tmp_path / "host_only.so").write_bytes(b"\x7fELF")
    syncprove.cpp_extension.enable(fail=True)
    try:
        assert syncprove.check(build("racy")).verdict == "faulty"
        with pytest.raises(syncprove.SynchronizationError, match=r"a\.cu:8"):
            extensions._import_module_from_library("racy", tmp_path, True)
        assert extensions._import_module_from_library("host_only", tmp_path, True) == "host_only"
    finally:
        syncprove.cpp_extension.disable()


def test_site_runs_the_one_that_it_shadows_and_imports_next_to_nothing(tmp_path):
    ast.parse((SITE / "sitecustomize.py").read_text(), feature_version=(3, 8))
    (tmp_path / "sitecustomize.py").write_text("print('shadowed'); mark = 1")
    shutil.copytree(SITE, tmp_path / "copy")
    env = environment(tmp_path, tmp_path / "spool")

    def modules(*folders):
        program = "import sys, sitecustomize; assert sitecustomize.mark; print(*sys.modules)"
        path = {"PYTHONPATH": os.pathsep.join(map(str, folders))}
        done = toolkit.run([sys.executable, "-c", program], env=env | path)
        assert (done.stdout.count("shadowed"), done.stderr) == (1, "")
        return set(done.stdout.split())

    assert not (modules(SITE, tmp_path / "copy", tmp_path) - modules(tmp_path)) & {"json", "pathlib", "re", "typing"}


def test_site_leaves_a_program_running_when_it_cannot_work(tmp_path):
    (tmp_path / "tilelang/jit").mkdir(parents=True)
    for name in ("__init__", "jit/__init__", "jit/kernel"):
        (tmp_path / f"tilelang/{name}.py").write_text("")
    (tmp_path / "triton/compiler").mkdir(parents=True)
    for name in ("__init__", "compiler/__init__"):
        (tmp_path / f"triton/{name}.py").write_text("")
    (tmp_path / "triton/compiler/compiler.py").write_text(
        "class CompiledKernel:\n    def __init__(self, src, group, key): self.name = key"
    )
    (tmp_path / "safe.ptx").write_text(module(SAFE))
    (tmp_path / "safe.json").write_text(json.dumps(Metadata("safe", 2, 1, 0)._asdict()))
    (tmp_path / "program.py").write_text(f"""
import tilelang.jit.kernel, triton.compiler.compiler as compiler
for _ in range(2):
    compiler.CompiledKernel(None, {{1: "{tmp_path}/safe.ptx", 2: "{tmp_path}/safe.json"}}, "safe")
print(type(compiler.__loader__).__name__)
""")
    env = environment(tmp_path, tmp_path / "spool") | {"SYNCPROVE_SPOOL": str(tmp_path / "gone")}
    done = toolkit.run([sys.executable, tmp_path / "program.py"], env=env)
    version, spool = done.stderr.splitlines()
    assert (done.stdout, "`tilelang.jit.kernel`" in version, "gone" in spool) == ("SourceFileLoader\n", True, True)
