#!/usr/bin/env bash
# Violations and boundaries on one thread, beside an earlier build and clang: benches/goals.sh NEW OLD
set -euo pipefail
# shellcheck source=benches/timing.sh
source "$(dirname "$0")/timing.sh"

# stream BUILD ARGUMENTS...: distinct inputs for each second, once the goals are settled.
stream() {
    local command=("$1" gen "${@:2}" --seed 1 --jobs 1) more=25 spent=0 first distinct
    distinct=$("${command[@]}" -n 500 --format jsonl 2>/dev/null | grep -oP '"(text|base64)":"(\\.|[^"\\])*"' | sort -u | wc -l)
    first=$(seconds "${command[@]}" -n 200)
    until [ "$(calculate "($spent > 0.3 + $first)")" = 1 ]; do
        more=$((more * 4))
        spent=$(calculate "$(seconds "${command[@]}" -n $((200 + more))) - $first")
    done
    calculate "$more / $spent * $distinct / 500"
}

# compare FLAGS...
compare() {
    local name ours
    for name in csv dns png sql tar xml; do
        ours=$(stream "$new" "$root/specs/$name.spec" "$@")
        printf '%s %.0f inputs/s %.1f\n' "$name" "$ours" "$(calculate "$ours / $(stream "$old" "$root/specs/$name.spec" "$@")")"
    done | median
}

check_all() { for file in "$1"/*.c; do clang -fsyntax-only "$file" || true; done; }

for seed in 1 2 3 4 5; do
    ours=$(seconds "$new" gen c.spec --mode violate --seed "$seed" --jobs 1 -o "$seed" --report report.json)
    printf 'c.spec, seed %s: %.2f s, %.2f of clang; %s of %s goals unknown\n' "$seed" "$ours" \
        "$(calculate "$ours / $(seconds check_all "$seed")")" \
        "$(grep -cE '"status": ?"unknown"' report.json)" "$(grep -c '"status":' report.json)"
done
compare --mode violate
compare --mode boundary --max-repeat 15
