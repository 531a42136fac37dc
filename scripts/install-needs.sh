#!/usr/bin/env bash
# Installs what is missing on Debian or Ubuntu, and says so first.
# Usage: install-needs.sh build|wheel|test|bench
set -euo pipefail

missing=()
need() { command -v "$1" >/dev/null || missing+=("$2"); }

need cc build-essential
need pkg-config pkg-config
[ -e /usr/include/z3.h ] || pkg-config --exists z3 2>/dev/null || missing+=(libz3-dev)
if [ "${1:-build}" = bench ]; then
  need csmith csmith
  [ -x /usr/bin/time ] || missing+=(time)
  [ -e /usr/include/csmith ] || missing+=(libcsmith-dev)
  fi
[ "${1:-build}" = build ] || python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
if [[ ${1:-build} == test || ${1:-build} == bench ]]; then
  need clang clang
  need clang-tidy clang-tidy
  need llvm-cov llvm
  need npm npm
  compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null || missing+=(libclang-dev)
  compgen -G '/usr/lib/llvm-*/lib/clang/*/lib/*/libclang_rt.asan*' >/dev/null || missing+=(libclang-rt-dev)
  need gcc gcc
  need xmllint libxml2-utils
  need tar tar
  need readelf binutils
  need pngcheck pngcheck
  need unzip unzip
  need sqlite3 sqlite3
  need shellcheck shellcheck
  need afl-fuzz afl++
  python3 -c 'import docutils' 2>/dev/null || /usr/bin/python3 -c 'import docutils' 2>/dev/null || missing+=(python3-docutils)
fi
[ "${#missing[@]}" -gt 0 ] || exit 0

if ! command -v apt-get >/dev/null; then
  echo "Install your system's packages for these Debian ones, then run this again: ${missing[*]}" >&2
  exit 2
fi
echo "Installing with apt-get: ${missing[*]}" >&2
as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" -eq 0 ] || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq >&2
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
