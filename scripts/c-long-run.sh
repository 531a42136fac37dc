#!/usr/bin/env bash
# Hands 10,000 programs from c.spec to clang and gcc, and counts those that each rejects.
# Usage: [COMPILERS='clang-23 gcc-16'] c-long-run.sh [SPECGEN [SEED]]
set -euo pipefail
specgen=${1:-specgen} seed=${2:-1}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

"$specgen" gen c.spec --seed "$seed" -n 9700 -o "$folder/valid"
"$specgen" gen c.spec --seed "$seed" -n 300 --mode boundary -o "$folder/boundary"
total=$(find "$folder" -name '*.c' | wc -l)
status=0
for compiler in ${COMPILERS:-clang gcc}; do
  find "$folder" -name '*.c' -print0 |
    xargs -0 -n 200 -P "$(nproc)" "$compiler" -std=c17 -pedantic-errors -fsyntax-only >"$folder/log" 2>&1 || status=1
  grep ' error: ' "$folder/log" >"$folder/errors" || true
  head "$folder/errors"
  echo "$compiler rejects $(cut -d: -f1 "$folder/errors" | sort -u | wc -l) of $total"
done
exit "$status"
