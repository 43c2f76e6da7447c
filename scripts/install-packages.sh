#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing. SYNCPROVE_NO_APT=1 turns it off.
set -euo pipefail

[[ -z ${SYNCPROVE_NO_APT:-} ]] || exit 0

# Another system may well have the libraries under other names, so the build goes on and CMake has the last word.
if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
  echo "note: this system has no apt, so nothing is installed for you." \
    "If the next step fails, install the equivalents of these Debian packages: $*" >&2
  exit 0
fi

missing=()
for package in "$@"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null || true)
  [[ " $status" == *" installed "* ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if (($(id -u) != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "error: packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    echo "If you have them from elsewhere, set SYNCPROVE_NO_APT=1." >&2
    exit 1
  fi
  as_root=(sudo)
fi

echo "Installing missing packages: ${missing[*]}" >&2
apt_get=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
# One broken third-party source fails the update, though the packages may still install.
"${apt_get[@]}" update || echo "note: apt-get update failed; trying with the lists at hand" >&2
"${apt_get[@]}" install --yes --no-install-recommends "${missing[@]}"
