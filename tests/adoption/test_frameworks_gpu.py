"""PyTorch on a GPU, with its default settings: through the hooks, and under `syncprove run`."""

import json
import shutil
import sys

import pytest

from adoption.programs import TRAINING, environment, hints_in, need, run_program
from adoption.sources import RACY, package
from harness import toolkit
from harness.paths import SYNCPROVE

# The profiler says which kernels ran, independently of every hook.
LAUNCHED = """
wait_for_workers()
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
    train()
launched = sorted({event.name for event in profile.events() if event.name.startswith("triton_")})
"""

HOOKED = """
import json, syncprove, triton
made = []
triton.knobs.compilation.listener = lambda **named: made.append(named["metadata"]["name"])
syncprove.triton.enable({mode!r}, fail=True)
{launched}
kernels = [kernel for report in syncprove.triton.reports() for kernel in report.kernels]
print(json.dumps(dict(
    launched=launched, made=made, verdicts=[(kernel.name, kernel.verdict) for kernel in kernels],
    edits=sum(len(kernel.edits) for kernel in kernels),
)))
"""

# The block's size is known only at run time. One trip has no race; a second would.
EXTENSION = f'''
import os, torch
from torch.utils.cpp_extension import load_inline
os.environ["TORCH_CUDA_ARCH_LIST"] = "%d.%d" % torch.cuda.get_device_capability()
source = """{RACY}
void launch(long data, long threads) {{ mirror<<<1, threads>>>(reinterpret_cast<float*>(data), 1); }}"""
binding = "#include <pybind11/pybind11.h>\\nvoid launch(long, long);\\n"
binding += 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ m.def("launch", launch); }}'
extension = load_inline("mirrors", binding, source, no_implicit_headers=True)
data = torch.zeros(128, device="cuda")
extension.launch(data.data_ptr(), data.numel())
torch.cuda.synchronize()
'''


def need_gpu():
    if shutil.which("nvidia-smi") is None:
        raise toolkit.Unavailable("needs a GPU")
    need("torch")


def train_under(folder, mode):
    waits = LAUNCHED if mode == "check" else LAUNCHED.replace("wait_for_workers()", "")
    seen = json.loads(run_program(folder, TRAINING + HOOKED.format(mode=mode, launched=waits)))
    print(mode, seen)
    assert seen["launched"] and set(seen["launched"]) <= {name for name, _ in seen["verdicts"]}
    return seen


def test_every_kernel_of_a_training_step_is_reported(tmp_path):
    need_gpu(), package()
    cold = train_under(tmp_path, "check")
    assert set(cold["launched"]) - set(cold["made"]), "no kernel came from a worker"
    train_under(tmp_path, "check")


def test_edits_reach_torch_compile_and_stay_out_of_its_cache(tmp_path):
    need_gpu(), package()
    assert train_under(tmp_path, "opt")["edits"] > 0
    assert train_under(tmp_path, "check")["edits"] == 0


def test_a_faulty_kernel_from_a_worker_stops_the_program(tmp_path):
    need_gpu(), package()
    # Too little shared memory makes every reduction faulty, before it is launched.
    program = TRAINING + "import syncprove; syncprove.triton.enable(fail=True, shared=1); wait_for_workers(); train()"
    with pytest.raises(toolkit.CommandFailed, match=r"(?s)SynchronizationError.*error\[out-of-bounds\]"):
        run_program(tmp_path, program)


def test_site_leaves_a_hint_for_every_kernel_with_a_cold_or_a_warm_cache(tmp_path):
    need_gpu()
    for spool in (tmp_path / "cold", tmp_path / "warm"):
        launched = run_program(tmp_path, TRAINING + LAUNCHED + "print(*launched)", spool).split()
        assert launched and set(launched) <= {hint["kernel"] for hint in hints_in(spool)}


def test_extension_hook(tmp_path):
    need_gpu(), package()
    program = f"import syncprove; syncprove.cpp_extension.enable(block=128)\n{EXTENSION}"
    program += "print(syncprove.cpp_extension.reports()[0], syncprove.check(extension, block=128).verdict)"
    out = run_program(tmp_path, program)
    assert "sum += tile" in out and out.endswith("faulty\n")


def kernels_under_run(folder, program, status):
    (folder / "program.py").write_text(program)
    command = [SYNCPROVE, "run", "--format", "json", "-o", folder / "report.json", "--kernel", "^triton_|mirror"]
    toolkit.run([*command, "--", sys.executable, folder / "program.py"], accept=[status], env=environment(folder))
    return json.loads((folder / "report.json").read_text())["kernels"]


def test_run_reports_every_kernel_of_a_training_step(tmp_path):
    need_gpu()
    # The profiler cannot share CUPTI with the recorder, so it gets a run of its own.
    recorded = kernels_under_run(tmp_path, TRAINING + "wait_for_workers(); train()", 0)
    launched = run_program(tmp_path, TRAINING + LAUNCHED + "print(*launched)").split()
    print([(kernel["name"], kernel["verdict"]) for kernel in recorded])
    assert launched and set(launched) <= {kernel["name"] for kernel in recorded}


def test_run_checks_an_extension_under_its_launch(tmp_path):
    need_gpu()
    (kernel,) = kernels_under_run(tmp_path, EXTENSION, 1)
    assert (kernel["verdict"], kernel["block"], kernel["block_guessed"]) == ("faulty", [128, 1, 1], False)
