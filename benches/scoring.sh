#!/usr/bin/env bash
# Scoring on one thread, beside an earlier build, and its memory: benches/scoring.sh NEW OLD
set -euo pipefail
# shellcheck source=benches/timing.sh
source "$(dirname "$0")/timing.sh"

# The CPU seconds for the files of a folder, beyond those for one of them.
scoring() {
    local flags=(--spec "$2" --jobs 1 --format jsonl) files=(inputs/0*)
    calculate "$(seconds "$1" score "${files[@]}" "${flags[@]}") - $(seconds "$1" score "${files[0]}" "${flags[@]}")"
}

# compare SPEC SIZE COUNT
compare() {
    local spec=$root/specs/$1.spec ours
    "$new" gen "$spec" --size "$2" -n "$3" --seed 1 -o inputs --force 2>/dev/null
    ours=$(scoring "$new" "$spec")
    printf '%s %.1f MB/s %.1f\n' "$1" "$(calculate "$(cat inputs/0* | wc -c) / $ours / 1e6")" \
        "$(calculate "$(scoring "$old" "$spec") / $ours")"
}

# memory SPEC NAME BEFORE ITEM AFTER: for a list of 400,000 items, each with its index for `%d`.
memory() {
    awk -v before="$3" -v item="$4" -v after="$5" \
        'BEGIN { printf before; for (i = 0; i < 400000; i++) printf item, i; printf after }' >list
    /usr/bin/time -f %M -o peak "$new" score list --spec "$1.spec" >/dev/null
    printf '%s: %.0f bytes for each byte\n' "$2" "$(calculate "$(cat peak) * 1024 / $(wc -c <list)")"
}

{
    compare c 20k 100 && compare cexec 20k 100 && compare csv 500k 60 && compare dns 500 4000
    compare elf 20k 500 && compare json 500k 30 && compare png 20k 500 && compare python 5k 400
    compare rst 20k 300 && compare sql 20k 100 && compare tar 100k 400 && compare tinyc 20k 200
    compare wasm 2k 600 && compare xml 100k 50 && compare zip 20k 500
} | median
memory json 'dense JSON' '[' '[1,2],' '0]'
memory python 'a dict in Python' 'table = {' '%d: 1, ' '}\n'
memory python 'a call in Python' 'print(' '%d, ' ')\n'
memory c 'an initialiser in C' 'int table[] = {' '%d, ' '};\n'
memory c 'a struct in C' 'struct wide {\n' '  int member%d;\n' '};\n'
memory c 'an initialiser of ones' 'int table[] = {' '1,' '};\n'
memory c 'one name declared over and over' 'int ' 'a,' 'a;\n'
