#!/usr/bin/env bash
# Runs every linter, even after one has failed. Usage: lint.sh BUILD_FOLDER JOBS; `make lint` sets it up.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
build=$1 jobs=$2
failed=()

step() {
  local name=$1 start=$SECONDS
  shift
  "$@" || failed+=("$name")
  echo "$name took $((SECONDS - start)) s"
}

check_cpp_format() {
  find . \( -path './build*' -o -path './.*' -o -samefile "$build" \) -prune -o \
    \( -name '*.cpp' -o -name '*.h' -o -name '*.cu' -o -name '*.cuh' \) -print0 |
    xargs -0 clang-format --dry-run --Werror
}

# The compile database may also hold CUDA files and generated ones, which clang-tidy should not see. A unity file is
# generated too, but stands for the sources that it includes.
list_compiled_sources() {
  python3 -c '
import json, pathlib, sys
build = pathlib.Path(sys.argv[1]).resolve()
files = {pathlib.Path(entry["file"]).resolve() for entry in json.loads((build / "compile_commands.json").read_text())}
ours = [file for file in files if file.parent.name == "Unity" or (file.suffix == ".cpp" and build not in file.parents)]
print(*sorted(ours), sep="\0", end="")
' "$build"
}

tidy_cpp() {
  list_compiled_sources |
    xargs -0 -n 1 -P "$jobs" clang-tidy -p "$build" --config-file=.clang-tidy --quiet \
      --extra-arg=-Wno-unknown-warning-option 2>&1 |
    sed '/^[0-9]* warnings\? generated\.$/d'
}

step clang-format check_cpp_format
step "ruff format" ruff format --check --quiet
step "ruff check" ruff check --quiet
step mypy mypy
step clang-tidy tidy_cpp

if ((${#failed[@]} > 0)); then
  printf 'lint failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
