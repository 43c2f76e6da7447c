#!/usr/bin/env bash
# Pinned versions hide a change in what other tools accept or print, so these tests also run with the newest from PyPI.
# Usage: test-newest.sh VIRTUAL_ENVIRONMENT JOBS; `make test-newest` sets it up.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$1 jobs=$2

python3 -m venv "$venv"
mapfile -t extra < <(python3 -c '
import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["cuda"], sep="\n")')
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile --upgrade --upgrade-strategy eager \
  -r tests/requirements.txt "${extra[@]}" triton
"$venv/bin/python" -m pip list --disable-pip-version-check | grep -E '^(nvidia-cuda-(nvcc|cuobjdump)|triton) '

toolkit=$(realpath "$venv"/lib/python3*/site-packages/nvidia/cu*/bin | tail -1)
# clang takes its headers from the nvcc on PATH, and supports a new toolkit only some time after its release.
PATH=$toolkit:$PATH "$venv/bin/python" -m pytest -n "$jobs" -k 'not clang' tests/project/test_demo.py \
  tests/adoption/test_{binaries,builds,commands,cuda_wheels,frameworks,python}.py tests/speed/test_{rounding,sass}.py \
  tests/launches/test_recorders.py::test_declarations_match_the_headers
