#!/usr/bin/env bash
# Valid output on one thread, beside an earlier build and Csmith: benches/valid.sh NEW OLD
set -euo pipefail
# shellcheck source=benches/timing.sh
source "$(dirname "$0")/timing.sh"

# Comments, directives and spaces are no tokens.
tokens() {
    perl -0777 -ne 's{/\*.*?\*/|//[^\n]*|^#[^\n]*}{}gms;
        print scalar(() = m{"(?:\\.|[^"\\])*"|[\w.]+|->|&&|\|\||\+\+|--|(?:<<|>>|[-+*/%&|^<>=!])=?|\S}g)' out
}

# compare SPEC [SIZE]: by default at the earlier build's mean size.
compare() {
    local size=${2:-$(($("$old" gen "$1" --seed 1 -n 100 2>/dev/null | wc -c) / 100))} ours
    ours=$(rate bytes "$new" gen "$1" --size "$size")
    printf '%s %.1f MB/s %.1f\n' "$(basename "$1")" "$(calculate "$ours / 1e6")" \
        "$(calculate "$ours / $(rate bytes "$old" gen "$1" --size "$size")")"
}

# against_csmith SIZE PROGRAMS OPTIONS...
against_csmith() {
    local size=$1 programs=$2 spent theirs ours
    shift 2
    all() { for seed in $(seq "$programs"); do "$@" --seed "$seed"; done; }
    spent=$(calculate "-$(seconds all "$(type -P true)") + $(seconds all csmith "$@")")
    theirs=$(calculate "$(tokens) / $spent")
    ours=$(rate tokens "$new" gen c.spec --size "$size")
    printf 'c.spec at %s: %.0f tokens/s, Csmith %.0f: %.2f\n' "$size" "$ours" "$theirs" "$(calculate "$ours / $theirs")"
}

against_csmith 4200 300 --max-funcs 1 --max-block-size 2 --max-block-depth 2 --max-expr-complexity 3 \
    --max-array-dim 1 --max-array-len-per-dim 3 --no-structs --no-unions
against_csmith 150000 12
for name in csv xml c rst; do compare "$root/benches/peers/$name.spec" 100; done | median
for spec in "$root"/specs/*.spec; do compare "$spec"; done | median
