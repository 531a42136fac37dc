#!/usr/bin/env bash
# Valid output on one thread, beside an earlier build and Csmith: benches/valid.sh NEW OLD
set -euo pipefail
new=$(realpath "$1") old=$(realpath "$2") root=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
TIMEFORMAT='%U %S'

# The CPU seconds of a command, whose output goes to the file `out`.
seconds() { { time "$@" >out 2>/dev/null; } 2>&1 | awk '{ print $1 + $2 }'; }
calculate() { awk "BEGIN { print $1 }"; }
bytes() { wc -c <out; }
# Comments, directives and spaces are no tokens.
tokens() {
    perl -0777 -ne 's{/\*.*?\*/|//[^\n]*|^#[^\n]*}{}gms;
        print scalar(() = m{"(?:\\.|[^"\\])*"|[\w.]+|->|&&|\|\||\+\+|--|(?:<<|>>|[-+*/%&|^<>=!])=?|\S}g)' out
}

# rate UNIT COMMAND...: units for each second after the first input, from a run of at least 0.3 s more.
rate() {
    local unit=$1 count=2 spent=0 first
    shift
    first=$(seconds "$@" --seed 1 --jobs 1)
    until [ "$(calculate "($spent > 0.3 + $first)")" = 1 ]; do
        count=$((count * 4))
        spent=$(calculate "$(seconds "$@" --seed 1 --jobs 1 -n "$count") - $first")
    done
    calculate "$($unit) * (1 - 1 / $count) / $spent"
}

# compare SPEC [SIZE]: by default at the earlier build's mean size.
compare() {
    local size=${2:-$(($("$old" gen "$1" --seed 1 -n 100 2>/dev/null | wc -c) / 100))} ours
    ours=$(rate bytes "$new" gen "$1" --size "$size")
    printf '%s %.1f MB/s %.1f\n' "$(basename "$1")" "$(calculate "$ours / 1e6")" \
        "$(calculate "$ours / $(rate bytes "$old" gen "$1" --size "$size")")"
}
median() { sort -gk4 | awk '{ print; all[NR] = $4 } END { print "median", (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'; }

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
