#!/usr/bin/env bash
# Finds a race, then removes a barrier, from checked-in PTX. Usage: run.sh SYNCPROVE OUTPUT_FOLDER
set -euo pipefail
syncprove=$(realpath "$1")
optimized=$(realpath --relative-base="$(dirname "$0")/.." "$2")/spare_barrier.opt.ptx
# The PTX names its sources relative to the project's root.
cd "$(dirname "$0")/.."

# Usage: show TITLE EXPECTED_STATUS ARGUMENTS...
show() {
  local title=$1 expected=$2 status=0
  shift 2
  printf '\n== %s\n$ syncprove %s\n' "$title" "$*"
  "$syncprove" "$@" || status=$?
  if ((status != expected)); then
    echo "demo: expected exit status $expected, got $status" >&2
    exit 1
  fi
}

show "A loop with one barrier too few" 1 check demo/missing_barrier.ptx --block 128
show "With two buffers, which barriers are needed?" 0 explain demo/spare_barrier.ptx --block 128
show "Remove the one that is not" 0 opt demo/spare_barrier.ptx --block 128 -o "$optimized"
show "The result is still proved" 0 check "$optimized" --strict
