"""The field benchmark's rules and sums. A slip in them would move the figures that the project is measured by."""

import sys

from field import catalog, processes, report, selection, tally
from field.tally import NO_FLAGS, TRUE_LAUNCH, Mutant, Outcome, Result
from harness import ptx_text


def entry(symbol, instruction):
    return f".visible .entry {symbol}()\n{{\n  {instruction}\n  ret;\n}}\n"


def result(kernel, verdict, *reasons, source="ggml", stub=False):
    outcome = Outcome(verdict, 1.0, reasons, [[32, 1, 1]], stub)
    return Result(source, kernel, "sm_80", kernel, f"{kernel}.ptx", False, 4.0, dict.fromkeys(tally.MODES, outcome))


def test_names_come_from_mangled_symbols():
    assert selection.qualified_name("_Z4normILi32EEvPf") == ["norm"]
    assert selection.qualified_name("_ZL3sum5uint3") == ["sum"]
    assert selection.qualified_name("_ZN3lib4norm3RmsILj8EEEvPf") == ["lib", "norm", "Rms"]
    assert selection.qualified_name("_rms_kernel") == ["_rms_kernel"]


def test_the_first_and_last_instantiations_that_synchronize_are_chosen():
    ptx = ".target sm_80\n" + "".join(entry(f"_Z4normILi{size}EEvv", "bar.sync 0;") for size in (3, 1, 2))
    ptx += entry("_Z4normILi0EEvv", "") + entry("copy", "// bar.sync 0;") + entry("_ZN3cub4ScanEv", "bar.sync 0;")
    ptx += entry("_Z6KernelI4GemmEvv", "mma.sync.aligned.m16n8k16 {%f1};")
    chosen, idle = selection.choose(ptx, {"Gemm": "Gemm"})
    assert [(one.kernel, one.symbol, one.tensor_core) for one in chosen] == [
        ("norm", "_Z4normILi1EEvv", False),
        ("norm", "_Z4normILi3EEvv", False),
        ("Gemm", "_Z6KernelI4GemmEvv", True),
    ]
    assert idle == {"copy"}
    for one in chosen:
        assert list(ptx_text.kernel_bodies(one.ptx)) == [one.symbol]
        assert one.ptx.startswith(".target") and one.ptx.count(".visible") == 1


def test_the_middle_block_barrier_that_shared_memory_needs_is_deleted():
    ptx = (
        "st.shared.u32 [%r1], 0;\nst.global.u32 [%rd1], 0;\nbar.sync 1, 64;\nbar.warp.sync -1;\n" + "bar.sync 0;\n" * 7
    )

    def note(line, status="needed", access=1, reason=""):
        accesses = [{"ptx_line": access}] if access else []
        return {"status": status, "location": {"ptx_line": line}, "accesses": accesses, "reason": reason}

    others = [note(3), note(4), note(8, "redundant"), note(9, access=2), note(10, access=None)]
    others.append(note(11, reason="it orders the fence and the fence, in global memory"))
    assert selection.barrier_to_delete(ptx, others) is None
    assert selection.barrier_to_delete(ptx, [note(7), note(5), note(6), *others]) == 6


def test_a_kernel_has_its_worst_verdict_and_stubs_do_not_count():
    results = [result("a", "proved"), result("a", "unproved"), result("a", "proved", source="other")]
    results += [result("b", "faulty"), result("b", "stopped"), result("c", "proved", stub=True)]
    assert [tally.verdict(kernel, NO_FLAGS) for kernel in tally.distinct(results)] == ["unproved", "proved", "faulty"]


def test_causes_count_unproved_kernels_once_each():
    def race(variable, line):
        return f"threads may touch 4 bytes of `{variable}`, at a/b.cu:{line}; `--allow race` accepts that"

    results = [result("a", "unproved", race("x", 1)), result("a", "unproved", race("y", 2))]
    results += [result("b", "unproved", race("z", 3), "`tcgen05.ld.sync` is not modelled, at PTX line 9")]
    results += [result("c", "unproved", race("x", 4)), result("c", "faulty", "race")]
    assert tally.ranked_causes(tally.distinct(results), TRUE_LAUNCH) == [
        ("threads may touch _ bytes of _", 2),
        ("`tcgen05` is not modelled", 1),
    ]


def test_global_under_conditions_is_counted_apart():
    plain = {"verdict": "proved", "findings": [], "unproved": [], "properties": {"global": "unproved"}}
    kernels = [plain, plain | {"proved_if": ["n >= 0"]}, plain | {"properties": {"global": "proved"}}]
    outcomes = [tally.outcome({"kernels": [kernel]}, 1, 20) for kernel in kernels]
    assert [outcome.global_verdict for outcome in outcomes] == ["unproved", "proved if", "proved"]


def test_a_run_without_a_verdict_is_stopped_or_unchecked():
    lost = {"kernels": [], "unchecked": [{"reason": "its worker died"}]}
    assert [tally.outcome(found, 19.9, 20).verdict for found in (None, lost)] == ["stopped", "stopped"]
    assert tally.outcome(lost, 1, 20) == Outcome("unchecked", 1, ["its worker died"])
    assert tally.outcome(None, 1, 20, "bad flag\n") == Outcome("unchecked", 1, ["bad flag"])
    stub = {"verdict": "proved", "findings": [], "unproved": [], "stub": True}
    assert tally.outcome({"kernels": [stub], "unchecked": []}, 1, 20).stub


def test_the_time_of_a_forked_worker_counts():
    work = "import os, time\nif os.fork(): os.wait()\nelse:\n  while time.process_time() < 0.1: pass"
    assert processes.run([sys.executable, "-c", work], 5).cpu_seconds >= 0.1


def test_the_figures_name_a_proved_mutant(capsys):
    proved, faulty = result("a", "proved"), result("b", "faulty", "race: two writes")
    proved.mutant = Mutant("a.mutant.ptx", 7, {NO_FLAGS: Outcome("faulty", 0), TRUE_LAUNCH: Outcome("proved", 0)})
    report.print_figures([proved, faulty], 3)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "all 2 1 / 1 / 0 / 0 / 0 1 / 1 / 0 / 0 / 0" in lines
    assert "caught as faulty 100% 0%" in lines
    assert "all 8.0 2.0 0.25 2.0 0.25" in lines
    assert "proved without the barrier on line 7: a.mutant.ptx" in lines


def test_every_module_has_launches_that_allow_nothing():
    for config in {module.config for module in catalog.MODULES}:
        assert "allow" not in config.read_text()
