"""Deletes each barrier and loosens each wait of the corpus, one at a time, and holds `check` to what `explain` said."""

import pytest

from corpus.catalog import MODULES
from corpus.expectations import NEEDED_BARRIERS, NEEDED_ONLY_BY_OTHER_BLOCKS, by_label
from harness import command, ptx_text

# A barrier that can be narrowed still cannot be deleted.
INDISPENSABLE = {"needed", "narrowable"}
DISPENSABLE = {"redundant", "too-strict"}
# Each has many mutants, and a sibling that stays among the quick tests.
SLOW = {"cutlass_gemm_3_stages", "cutlass_gemm_5_stages", "cutlass_gemm_simt", "bitonic_sort"}


@pytest.fixture(params=[pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in MODULES])
def module(request):
    return MODULES[request.param]


def explain_statuses(module):
    """For each kernel, the status of each PTX line that synchronizes."""
    # Otherwise a barrier can be needed just because pointers may overlap, and `check` is silent about losing that.
    kernels = command.explain(module.build_ptx(), "--block", module.block, "--assume-noalias")
    return {
        label: {entry["location"]["ptx_line"]: entry["status"] for entry in kernel["synchronization"]}
        for label, kernel in by_label(module, kernels).items()
    }


def check_mutants(module, lines, folder):
    """For each line, the reports on the module with that line weakened, all from one run of the command."""
    text = module.build_ptx().read_text()
    paths = {line: folder / f"line_{line}.ptx" for line in lines}
    for line, path in paths.items():
        path.write_text(ptx_text.weaken(text, line))
    kernels = command.check(*paths.values(), "--block", module.block)
    return {
        line: by_label(module, [kernel for kernel in kernels if kernel["file"] == str(path)])
        for line, path in paths.items()
    }


def is_worse(mutant, original):
    """A kernel that was unproved already must get a complaint that it did not have."""

    def complaints(kernel):
        return {(finding["rule"], at["ptx_line"]) for finding in kernel["findings"] for at in finding["locations"]}

    if mutant["verdict"] == "proved":
        return False
    return mutant["verdict"] != original["verdict"] or not complaints(mutant) <= complaints(original)


def test_explain_judges_every_barrier_and_wait(module):
    text = module.build_ptx().read_text()
    barriers, waits = set(ptx_text.block_barrier_lines(text)), set(ptx_text.wait_lines(text))
    statuses = explain_statuses(module)
    assert barriers | waits <= {line for lines in statuses.values() for line in lines}

    needed = {
        label: {line for line, status in lines.items() if status in INDISPENSABLE} for label, lines in statuses.items()
    }
    counts = {label: len(lines & barriers) for label, lines in needed.items()}
    assert counts == {label: NEEDED_BARRIERS[label] for label in statuses}
    for label, lines in statuses.items():
        if waits & lines.keys():
            assert waits & needed[label], f"the pipeline of {label} needs none of its waits"


def test_mutants_agree_with_explain(module, tmp_path):
    statuses = explain_statuses(module)
    originals = by_label(module, command.check(module.build_ptx(), "--block", module.block))
    mutants = check_mutants(module, [line for lines in statuses.values() for line in lines], tmp_path)
    disagreements = []
    for label, lines in statuses.items():
        for line, status in lines.items():
            mutant = mutants[line][label]
            worse = is_worse(mutant, originals[label])
            missed = status in INDISPENSABLE and not worse and label not in NEEDED_ONLY_BY_OTHER_BLOCKS
            if missed or (status in DISPENSABLE and worse):
                disagreements.append(f"line {line} is {status}, yet when weakened {command.describe(mutant)}")
    assert not disagreements, "\n".join(disagreements)
