#!/usr/bin/env bash
# Fuzzes specgen with libFuzzer, on the stable toolchain. Installs what is missing, and says so first.
# Usage: fuzz.sh [spec|import|score|all] [seconds for each target] [options for libFuzzer]
set -euo pipefail
cd "$(dirname "$0")/.."

targets=("${1:-all}")
seconds=${2:-600}
[ "${targets[0]}" != all ] || targets=(spec import score)
if ! [[ ${targets[0]} =~ ^(spec|import|score)$ && $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "Usage: $0 [spec|import|score|all] [seconds for each target] [options for libFuzzer]" >&2
  exit 2
fi

scripts/install-needs.sh build
if ! cargo fuzz --version >/dev/null 2>&1; then
  echo "Installing with cargo: cargo-fuzz" >&2
  cargo install --locked cargo-fuzz
fi

# The shorter specs, each `spec` block of the docs, and the specs in the tests.
seed_spec() {
  cp --backup=numbered examples/*.spec stdlib/*.spec specs/{csv,json,tar}.spec fuzz/seeds/*.spec "$1"
  awk -v to="$1" '/^```/ { file = $0 == "```spec" ? to "/doc-" ++n : ""; next } file { print > file }' README.md docs/*.md
  TO=$1 perl -0777 -ne 'while (/r#"(.*?start =.*?)"#/gs) { open F, ">", "$ENV{TO}/test-" . ++$n; print F $1 }' tests/{,all/}*.rs
}

# The first byte picks the notation.
seed_import() {
  local notation=0 extension file
  for extension in g4 abnf fan json yaml; do
    for file in fuzz/seeds/*."$extension"; do
      { printf %d "$notation"; cat "$file"; } >"$1/${file##*/}"
    done
    notation=$((notation + 1))
  done
}

# Generated inputs. The first byte picks the spec, in the order of their names.
seed_score() {
  local LC_ALL=C index=0 spec file drawn
  drawn=$(mktemp -d)
  for spec in specs/*.spec; do
    cargo run --release --locked --quiet -- gen "$spec" --seed 1 -n 12 --size 300 -o "$drawn/$index"
    for file in "$drawn/$index"/*; do
      [[ $file == */manifest* ]] || { printf %b "\\x$(printf %02x "$index")"; cat "$file"; } >"$1/$index-${file##*/}"
    done
    index=$((index + 1))
  done
  rm -r "$drawn"
}

for target in "${targets[@]}"; do
  corpus=fuzz/corpus/$target
  mkdir -p "$corpus"
  case $target in
    spec) seed_spec "$corpus" ;;
    import) seed_import "$corpus" ;;
    score) seed_score "$corpus" ;;
  esac
  # The code has no `unsafe`, so it needs no sanitizer, and so no nightly compiler.
  cargo fuzz run --sanitizer none --codegen-units 16 "$target" "$corpus" -- \
    -max_total_time="$seconds" -max_len=4096 -timeout=30 -rss_limit_mb=4096 -print_final_stats=1 "${@:3}"
done
