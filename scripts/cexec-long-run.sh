#!/usr/bin/env bash
# Runs programs from cexec.spec under gcc and clang at -O0 and -O3, and under ASan and UBSan. Any finding fails it.
# Usage: cexec-long-run.sh FOLDER [SPECGEN [SEED [COUNT]]]
set -euo pipefail
exec "${2:-specgen}" run cexec.spec --seed "${3:-1}" -n "${4:-10000}" --timeout 60 -o "$1" \
  --target 'run-gcc flags=-O0' --target 'run-gcc flags=-O3' \
  --target 'run-clang flags=-O0' --target 'run-clang flags=-O3' --target run-sanitized
