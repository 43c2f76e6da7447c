"""The corpus is proved, before and after `opt`, and the answer does not depend on the number of threads."""

import pytest

from corpus.catalog import MODULES
from corpus.expectations import by_label
from harness import command, ptx_text, toolkit


def assert_proved(module, ptx):
    kernels = command.check(ptx, "--block", module.block)
    assert len(kernels) == len(ptx_text.kernel_bodies(ptx.read_text()))
    wrong = [
        command.describe(kernel) for label, kernel in by_label(module, kernels).items() if kernel["verdict"] != "proved"
    ]
    assert not wrong, "\n".join(wrong)


def test_proved_with_its_shape(module):
    assert_proved(module, module.build_ptx())


def test_not_faulty_with_a_guessed_shape(module):
    kernels = command.check(module.build_ptx())
    assert kernels
    for kernel in kernels:
        assert kernel["verdict"] != "faulty", command.describe(kernel)


def test_optimized_module_is_proved_and_assembles(module, tmp_path):
    out = tmp_path / "out.ptx"
    command.run("opt", module.build_ptx(), "--block", module.block, "-o", out)
    assert_proved(module, out)
    toolkit.run(toolkit.ptxas_command(out))


@pytest.mark.parametrize(
    ("verb", "output_format"),
    [
        ("explain", "json"),
        pytest.param("explain", "text", marks=pytest.mark.slow),
        pytest.param("check", "json", marks=pytest.mark.slow),
        pytest.param("check", "text", marks=pytest.mark.slow),
    ],
)
def test_report_is_the_same_for_any_number_of_threads(verb, output_format):
    # At twice their block size many of these kernels race, so findings and witnesses are compared too.
    files = [module.build_ptx() for module in MODULES.values() if module.block == "256"]
    for block in ("256", "512"):
        serial, parallel = (
            command.run(verb, *files, "--block", block, "--format", output_format, "-j", jobs) for jobs in ("1", "4")
        )
        assert serial.stdout
        assert (parallel.returncode, parallel.stdout) == (serial.returncode, serial.stdout)


def test_optimized_module_is_the_same_for_any_number_of_threads(module, tmp_path):
    for jobs in ("1", "4"):
        command.run("opt", module.build_ptx(), "--block", module.block, "-j", jobs, "-o", tmp_path / f"{jobs}.ptx")
    assert (tmp_path / "4.ptx").read_text() == (tmp_path / "1.ptx").read_text()
