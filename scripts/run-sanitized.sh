#!/usr/bin/env bash
# Usage: run-sanitized.sh SANITIZED_BUILD PYTHON JOBS; `make sanitize` sets it up.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1 python=$2 jobs=$3
status=0

# A sanitizer's own exit status is 1, which would pass for the verdict `faulty`.
export ASAN_OPTIONS=exitcode=99:malloc_context_size=5 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1

scripts/fuzz-reader.sh "$build" 20 -seed=1 -verbosity=0 -print_final_stats=1 &
fuzzer=$!
"$build/tests/unit/unit_tests" --gtest_brief=1 || status=1
# ASan reserves terabytes of address space, so it cannot run under the memory caps of test_limits.py. The cases left
# out keep the solver or the searches for a witness and a repair busy, which the sanitizers multiply.
heavy='without_flags or layernorm_row_per_warp or attention_decode or attention_tiled or box_blur'
heavy+=' or test_fixed_twin or reported/ or (test_check and (soundness/ or late_tile or skipped_steps or empty_tiles))'
SYNCPROVE_BUILD=$build "$python" -m pytest -n "$jobs" tests/cases tests/cli --ignore tests/cli/test_limits.py \
  -k "not ($heavy)" || status=1
wait "$fuzzer" || status=1
exit "$status"
