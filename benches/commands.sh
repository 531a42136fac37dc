#!/usr/bin/env bash
# Whole commands on one thread, beside an earlier build, Csmith and clang: benches/commands.sh NEW OLD
set -euo pipefail
new=$(realpath "$1") old=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

# The CPU seconds of a command, whose output goes to the file `out`.
seconds() {
    /usr/bin/time -f '%U %S' -o time "$@" >out 2>/dev/null || true
    tail -1 time | awk '{ print $1 + $2 }'
}
rate() { awk -v time="$(seconds "$@")" -v bytes="$(wc -c <out)" 'BEGIN { printf "%.0f", bytes / time / 1000 }'; }
ratio() { awk -v a="$1" -v b="$2" 'BEGIN { printf "%.2f", a / b }'; }

echo '| Valid inputs of | KB/s | Earlier build |'
for row in csv:20000 json:40000 xml:1500 tinyc:1500 sql:600 rst:800 tar:3000 png:2000 zip:1000 c:60; do
    flags=(gen "${row%:*}.spec" -n "${row#*:}" --seed 1 --jobs 1)
    echo "| ${row%:*} | $(rate "$new" "${flags[@]}") | $(rate "$old" "${flags[@]}") |"
done

small='--max-funcs 1 --max-block-size 2 --max-block-depth 2 --max-expr-complexity 3 --max-array-dim 1
    --max-array-len-per-dim 3 --no-structs --no-unions'
csmith_rate() { rate bash -c "for seed in \$(seq $1); do csmith --seed \$seed ${2//$'\n'/ }; done"; }
echo "c.spec at 4 KB over Csmith's small settings: $(ratio "$(rate "$new" gen c.spec --size 4k -n 80 --seed 1 --jobs 1)" "$(csmith_rate 200 "$small")")"
default=$(csmith_rate 6 '')
echo "c.spec at 150 KB over Csmith's default: $(ratio "$(rate "$new" gen c.spec --size 150k -n 2 --seed 1 --jobs 1)" "$default")"

"$new" gen c.spec -n 60 --seed 1 -o c >/dev/null
"$new" gen xml.spec -n 10 --size 200k --seed 1 -o xml >/dev/null
for language in c xml; do
    flags=(score "$language" --spec "$language.spec" --jobs 1 --format jsonl)
    echo "scoring $language, times as fast as the earlier build: $(ratio "$(seconds "$old" "${flags[@]}")" "$(seconds "$new" "${flags[@]}")")"
done

awk 'BEGIN { printf "["; for (i = 0; i < 1000000; i++) printf "[1,2],"; printf "0]" }' >dense.json
/usr/bin/time -f %M -o time "$new" score dense.json --spec json.spec >/dev/null
echo "scoring dense JSON, bytes of memory for each byte: $(ratio "$(cat time)" "$(($(wc -c <dense.json) / 1024))")"

generating=$(seconds "$new" gen c.spec --mode violate --seed 1 --jobs 1 -o violate)
# shellcheck disable=SC2016
checking=$(seconds bash -c 'for file in violate/*.c; do clang -std=c17 -fsyntax-only "$file"; done')
echo "gen c.spec --mode violate over clang on its programs: $(ratio "$generating" "$checking") ($generating s)"
