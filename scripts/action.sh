#!/usr/bin/env bash
# The steps of action.yml. Usage: action.sh identify | install | check
set -euo pipefail
source=$(realpath "$(dirname "$0")/..")
home=$RUNNER_TEMP/syncprove

# A wheel fits one state of the sources, one system and one Python.
identify() {
  cd "$source"
  {
    find CMakeLists.txt pyproject.toml src python include docs/rules -type f -print0 | sort -z | xargs -0 sha256sum
    cat /etc/os-release
    uname -m
    python3 --version
  } | sha256sum | sed 's/^/key=/; s/ .*//'
}

install() {
  if ! compgen -G "$home/wheel/*.whl" >/dev/null; then
    make -C "$source" BUILD="$home/build" wheel
    mkdir -p "$home/wheel"
    mv "$home"/build/dist/*.whl "$home/wheel"
  fi
  local wheel=("$home"/wheel/*.whl) extra='[cuda]'
  if command -v nvcc >/dev/null && command -v cuobjdump >/dev/null; then extra=; fi
  python3 -m venv "$home/venv"
  "$home/venv/bin/python" -m pip install --quiet --disable-pip-version-check "${wheel[0]}$extra"
  # Later steps get the command, but not this environment's Python.
  mkdir -p "$home/bin"
  ln -sf "$home/venv/bin/syncprove" "$home/bin"
  echo "$home/bin" >>"$GITHUB_PATH"
}

check() {
  local arguments status=0 token=$RANDOM$RANDOM$RANDOM
  xargs --no-run-if-empty printf '%s\0' <<<"$ARGUMENTS" >"$home/arguments"
  mapfile -d '' arguments <"$home/arguments"
  # The runner would obey a line of quoted source that starts with `::`.
  echo "::stop-commands::$token"
  rm -f -- "$REPORT"
  SYNCPROVE_CACHE_DIR=$home/cache syncprove check --format json --output="$REPORT" "${arguments[@]}" || status=$?
  if [[ -e $REPORT ]]; then
    syncprove merge --partial "$REPORT" 2>/dev/null || true
    syncprove merge --partial "$REPORT" --format sarif -o "$home/report.sarif" 2>/dev/null || true
    if [[ -e $home/report.sarif ]]; then echo "sarif=$home/report.sarif" >>"$GITHUB_OUTPUT"; fi
  fi
  echo "::$token::"
  return "$status"
}

case $1 in identify | install | check) "$1" ;; *) exit 2 ;; esac
