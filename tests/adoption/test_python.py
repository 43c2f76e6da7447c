"""The Python package, from the build folder, and its Triton hook."""

import importlib
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from adoption.sources import package
from cli.kernels import BARRIER, PRIVATE, RACY, SAFE, SHIFTED, WRITE_OWN, kernel, module, read_partner
from harness import toolkit
from harness.paths import BUILD, ROOT


def test_four_commands():
    syncprove = package()
    report = syncprove.check(module(SAFE, RACY), block=64)
    assert (report.verdict, [kernel.verdict for kernel in report.kernels]) == ("faulty", ["proved", "faulty"])
    assert (report.kernels[1].findings[0].rule, "error[race]" in str(report)) == ("race", True)
    (barrier,) = syncprove.explain(module(SAFE), block=(64, 1)).kernels[0].synchronization
    assert (barrier.status, len(barrier.accesses)) == ("needed", 2)
    assert BARRIER not in syncprove.optimize(module(PRIVATE), block=[64, 128]).ptx
    fixed = syncprove.fix(module(RACY), block=64)
    assert (fixed.kernels[0].edits[0].action, syncprove.check(fixed.ptx).verdict) == ("added", "proved")
    assert (Path(syncprove.get_include()) / "syncprove/async_copy.cuh").is_file()


def test_keywords_are_flags():
    check = package().check
    assert check(module(SHIFTED), block=64, param={"n": 0}).verdict == "proved"
    assert check(module(SHIFTED), block=64, assume=["n >= 0", "n < 1"], assume_noalias=True).verdict == "proved"
    assert check(module(SAFE, RACY), block=64, kernel="^safe$", format="html").text.startswith("<!DOCTYPE")


def test_kernel_objects_and_paths(tmp_path):
    syncprove = package()
    (tmp_path / "a.ptx").write_text(module(SAFE))
    assert syncprove.check(tmp_path / "a.ptx", block=64).verdict == "proved"
    dispatcher = SimpleNamespace(inspect_asm=lambda: {"first": module(SAFE), "second": module(RACY)})
    assert [kernel.name for kernel in syncprove.check(dispatcher, block=64).kernels] == ["safe", "racy"]
    with pytest.raises(syncprove.InputError, match="several signatures"):
        syncprove.fix(dispatcher, block=64)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("not ptx", {}, "<ptx>"),
        ("a.ptx", {}, "pathlib"),
        (module(SAFE), {"block": 0}, "--block 0"),
        (module(SAFE), {"blok": 1}, "--blok"),
        (module(SAFE), {"write": True}, "--write"),
    ],
)
def test_bad_input_raises(source, options, cause):
    syncprove = package()
    with pytest.raises(syncprove.InputError, match=cause):
        syncprove.check(source, **options)


def test_grown_shared_memory_is_reported():
    steps = ["mov.u32 %k, 0;", "next:", WRITE_OWN, BARRIER, read_partner(32), BARRIER]
    body = kernel("k", *steps, "add.u32 %k, %k, 1; setp.lt.s32 %p, %k, %n; @%p bra next;")
    ptx = module(".extern .shared .align 4 .b8 tile[];\n", body.replace(".shared .align 4 .b8 tile[8192];", ""))
    syncprove = package()
    (grown,) = syncprove.optimize(ptx, level=2, grow_shared=True, block=64, shared=256).kernels
    assert grown.dynamic_shared_bytes == 512
    metadata = {"name": "k", "num_warps": 2, "num_ctas": 1, "shared": 256}
    assert "%dynamic_smem_size" in syncprove.triton._edited(ptx, "", metadata, 2, {})
    assert metadata["shared"] == 512


def test_kernel_that_cannot_be_checked_raises_although_the_others_can():
    syncprove = package()
    with pytest.raises(syncprove.InputError, match="reqntid"):
        syncprove.check(module(SAFE, kernel("fixed", directives=".reqntid 32")), block=64)


def test_cupy_source_is_compiled_as_cupy_does(monkeypatch):
    syncprove = package()
    given = []
    nvrtc = SimpleNamespace(
        createProgram=lambda *_: None,
        compileProgram=lambda _, options: given.extend(options),
        getPTX=lambda _: module(SAFE, RACY),
        destroyProgram=lambda _: None,
    )
    core = SimpleNamespace(core=SimpleNamespace(assemble_cupy_compiler_options=tuple))
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=SimpleNamespace(nvrtc=nvrtc), _core=core))
    raw = type("RawKernel", (), {"__module__": "cupy", "code": "source", "options": (), "name": "safe"})()
    assert syncprove.check(raw, block=64, arch="sm_80").verdict == "proved"
    assert {"--device-as-default-execution-space", "-ftz=true"} <= set(given)


def test_hook_names_the_triton_that_it_needs(monkeypatch):
    syncprove = package()
    monkeypatch.setitem(sys.modules, "triton", SimpleNamespace(__version__="3.3.1"))
    with pytest.raises(RuntimeError, match=r"3\.4 or later, and this is 3\.3\.1"):
        syncprove.triton.enable()


def test_hook_that_may_fail_does_not_pass_a_kernel_without_ptx(tmp_path):
    package()
    if importlib.util.find_spec("triton") is None:
        raise toolkit.Unavailable("needs triton")
    env = {"PYTHONPATH": str(BUILD / "python"), "TRITON_CACHE_DIR": str(tmp_path), "TRITON_STORE_BINARY_ONLY": "1"}
    done = toolkit.run(
        [sys.executable, ROOT / "tests/adoption/triton_kernels.py", "check"], accept=[1], env=os.environ | env
    )
    assert "SynchronizationError: `total` was not checked" in done.stderr


def test_triton_hook_survives_a_warm_cache_and_leaves_it_clean(tmp_path):
    package()
    if importlib.util.find_spec("triton") is None:
        raise toolkit.Unavailable("needs triton")
    env = {**os.environ, "PYTHONPATH": str(BUILD / "python"), "TRITON_CACHE_DIR": str(tmp_path / "triton")}
    runs = json.loads(toolkit.run([sys.executable, ROOT / "tests/adoption/triton_kernels.py"], env=env).stdout)
    plain, checked, edited, edited_again, afterwards = runs
    assert plain == afterwards == {"barriers": plain["barriers"], "reports": []}
    assert checked == {"barriers": plain["barriers"], "reports": [["proved", 0]]}
    assert edited == edited_again
    assert edited["barriers"] < plain["barriers"] and edited["reports"][0][1] > 0
