#!/usr/bin/env bash
# Runs `specgen-harness --all` on the C sources that four crates ship, and prints each file's totals.
# Usage: measure.sh PATH_TO_SPECGEN_HARNESS FOLDER_FOR_RESULTS
set -euo pipefail
harness=$(realpath "$1")
mkdir -p "$2" && cd "$2"
cargo init --quiet --vcs none --name sources
cargo add --quiet libz-sys@=1.1.33 bzip2-sys@=0.1.13 lz4-sys@=1.11.1 lua-src@=551.1.1
cargo vendor --quiet vendor >/dev/null

measure() {
  local name
  name=$(cut -d/ -f2 <<<"$1")-$(basename "$1" .c)
  "$harness" "$1" --all -n 5 --seed 1 -o "$name" -- -DZ_HAVE_UNISTD_H >"$name.txt" 2>&1 || true
  echo "$name: $(tail -n 1 "$name.txt")"
}
export harness
export -f measure
printf '%s\n' vendor/libz-sys/src/zlib/*.c vendor/bzip2-sys/bzip2-*/bzlib.c \
  vendor/lua-src/lua-5.4.*/l{base,math,str,tab,utf8}lib.c \
  vendor/lz4-sys/liblz4/lib/lz4.c | xargs -P "$(nproc)" -I {} bash -c 'measure {}'
