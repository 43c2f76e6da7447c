#!/usr/bin/env bash
# Recompiles the checked-in PTX that lets the demo run without CUDA. Run it after editing a demo/*.cu file.
set -euo pipefail
cd -P "$(dirname "$0")/.."

for source in demo/*.cu; do
  ptx=${source%.cu}.ptx
  nvcc -arch=sm_80 -ptx -lineinfo "$source" -o "$ptx"
  # nvcc records absolute paths, which would be wrong in any other checkout.
  sed -i "/\.file/s|\"$PWD/|\"|" "$ptx"
done
