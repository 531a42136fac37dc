#!/usr/bin/env bash
# Scoring and violating on one thread, beside an earlier build and clang: benches/commands.sh NEW OLD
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
ratio() { awk -v a="$1" -v b="$2" 'BEGIN { printf "%.2f", a / b }'; }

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
