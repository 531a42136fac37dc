#!/usr/bin/env bash
# How far into gcc's optimiser 800 KB of programs reach, from cexec.spec and from Csmith.
# Usage: optimiser.sh [SPECGEN [SEED]]
set -euo pipefail
specgen=$(realpath "$(command -v "${1:-specgen}")") seed=${2:-1} total=800000
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
mkdir csmith

/usr/bin/time -f '%U %S' -o cexec.time "$specgen" gen cexec.spec --size 8000 -n 130 --seed "$seed" --jobs 1 -o cexec 2>/dev/null
# shellcheck disable=SC2016
/usr/bin/time -f '%U %S' -o csmith.time bash -c 'for ((n = $0; $(cat /dev/null csmith/*.c 2>/dev/null | wc -c) < $1; n++)); do
    csmith --seed $n >csmith/$((100000 + n)).c; done' "$seed" "$total"

echo '| Generator | Rules of match.pd applied | KB for each CPU second |'
echo '|---|--:|--:|'
for name in cexec csmith; do
    left=$total
    for file in "$name"/*.c; do
        ((left > 0)) || break
        left=$((left - $(wc -c <"$file")))
        gcc -O3 -w -I/usr/include/csmith -S -fdump-tree-all-folding=dump "$file" -o out.s
        grep -ao 'Applying pattern match.pd:[0-9]*' dump >>"$name.rules" || true
        rm dump
    done
    rate=$(awk -v bytes="$(cat "$name"/*.c | wc -c)" '{ printf "%.0f", bytes / ($1 + $2) / 1000 }' "$name.time")
    echo "| $name | $(sort -u "$name.rules" | wc -l) | $rate |"
done
