"""`-O2` on generated exchanges: the oracle must find the same results, and no race."""

import collections

import pytest

from speed import exchanges
from speed.records import launch_of, write_record


def run_seeds(here, device, seeds):
    made = collections.Counter()
    for seed in seeds:
        threads = 128 if seed % 3 == 0 else 64
        path = here.write(exchanges.generate(seed, threads))
        flags = ["-O2", "--ignore-cost", "--grid", "1", "--block", str(threads), "--rounds", "6", "--seed", str(seed)]
        arguments = ["--arg", f"i32[{exchanges.WORDS}]", "--arg", f"i32:{seed % 5}"]
        if seed % 4 == 0:
            # The launch that is made has a version in half of these.
            launches = [launch_of(threads, param1=trips) for trips in (1, 3)]
            flags += write_record(here, here.read(path), launches)
        variant = device.report("bench", path, *flags, *arguments)["variants"]["-O2"]
        assert variant["output"] != "different" and device.logged("fault") == [], f"seed {seed}"
        assert variant["verdict"] == "proved", f"seed {seed}"
        for note in variant["notes"]:
            made.update(note.partition("restructured by ")[2].split(", "))
    print(made)
    assert all(made[kind] > 0 for kind in ("specialise", "unroll", "forward", "second-buffer", "idle-warps")), made


def test_a_few(here, device):
    # In the last, a lane has exited whose place a shuffle would name.
    run_seeds(here, device, [*range(60), 381])


@pytest.mark.slow
def test_many(here, device):
    run_seeds(here, device, range(60, 3000))
