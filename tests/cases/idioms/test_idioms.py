"""What holds for the application idioms as a whole. test_cases.py checks each with its shape and preconditions."""

from pathlib import Path

import pytest

from harness import command
from harness.case_file import read_cases

FILES = sorted(Path(__file__).parent.glob("*.cu"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_none_is_faulty_without_flags(path):
    cases = read_cases(path)
    kernels = command.check(cases[0].ptx())
    assert len(kernels) == len(cases)
    assert [command.describe(kernel) for kernel in kernels if kernel["verdict"] == "faulty"] == []
