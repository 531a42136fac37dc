#!/usr/bin/env bash
# Measures what each constant of `src/generate/policy.rs` is worth, or those that are named. Each is
# divided by 8 in turn, in a copy that reads them when it starts. The figures are counts, not times.
set -euo pipefail
cd "$(dirname "$0")/.."
copy=$(mktemp -d)
trap 'rm -r "$copy"' EXIT
git ls-files -z | xargs -0 cp --no-dereference --parents -t "$copy"
policy=$copy/src/generate/policy.rs
mapfile -t names < <(sed -n 's/^pub const \([A-Z_]*\):.*/\1/p' "$policy")
all=$(IFS='|' && echo "${names[*]}")
# shellcheck disable=SC2016
find "$copy/src/generate" -name '*.rs' ! -name policy.rs -print0 |
    ALL=$all xargs -0 perl -0pi -e 's/^use [^;]*;(*SKIP)(*FAIL)|\b($ENV{ALL})\b/(*$1)/gm'
perl -pi -e 's/^pub const (\w+): (.*) = (.*);/my ($n, $t, $v) = ($1, $2, $3);
    $v =~ s{(\d[\d_]*)}{scaled("$n", $1) as _}g;
    "pub static $n: std::sync::LazyLock<$t> = std::sync::LazyLock::new(|| $v);"/e' "$policy"
echo 'fn scaled(name: &str, n: u64) -> u64 {
    if std::env::var("ABLATE").is_ok_and(|which| which == name) { n.div_ceil(8) } else { n }
}' >>"$policy"
sed -i '1i #![allow(unused_parens)]' "$copy/src/generate/mod.rs"
CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target} cargo build --quiet --release --manifest-path "$copy/Cargo.toml"
cp "${CARGO_TARGET_DIR:-target}/release/specgen" "$copy/specgen"

# Prints the choices that were tried and the share that was kept, the different inputs, and the goals that were reached.
measure() {
    for spec in tests/everyday/*.spec tinyc.spec; do
        timeout 5 "$copy/specgen" gen "$spec" -n 30 --seed 1 --jobs 1 --unique --stats --format jsonl || true
        timeout 5 "$copy/specgen" gen "$spec" --mode violate --seed 1 --jobs 1 --effort 3 --format jsonl || true
    done 2>&1 | awk '/^ *[0-9]+ +[0-9]+  / { tried += $1; kept += $2 } /"mode":"valid"/ { valid++; bytes += length }
        /"mode":"violate"/ { goals++ } END { printf "%d | %d | %d | %d | %d |\n", tried, kept, valid, bytes, goals }'
}
echo '| Constant | Tried | Kept | Valid inputs | Their bytes | Goals reached |'
echo '|---|--:|--:|--:|--:|--:|'
for name in none "${@:-${names[@]}}"; do
    echo "| $name | $(ABLATE=$name measure)"
done
