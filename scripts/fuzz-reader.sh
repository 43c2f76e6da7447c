#!/usr/bin/env bash
# Usage: fuzz-reader.sh SANITIZED_BUILD SECONDS [LIBFUZZER_FLAG...]; `make fuzz-reader` sets it up.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1 seconds=$2
shift 2

mkdir -p "$build/fuzz-corpus"
# A kernel may rightly use its whole work limit, which is slow under the sanitizers, so a timeout only ends the run.
# tests/cli/test_limits.py tests the limits.
exec "$build/tests/fuzz_reader/fuzz_reader" -max_total_time="$seconds" -max_len=4096 -timeout=30 -timeout_exitcode=0 \
  -rss_limit_mb=4096 -print_funcs=0 -artifact_prefix="$build/" "$@" "$build/fuzz-corpus" tests/fuzz_reader/seeds
