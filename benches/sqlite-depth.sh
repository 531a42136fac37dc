#!/usr/bin/env bash
# How deep each kind of input gets into SQLite, by AFL++'s edges, as a Markdown table.
# It needs afl++, and builds the SQLite that the libsqlite3-sys crate ships.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/target/sqlite-depth
specgen=${SPECGEN:-$(cargo build --quiet --release --locked && echo target/release/specgen)}

if [ ! -x "$work/sqlite" ]; then
  mkdir -p "$work/src" && touch "$work/src/lib.rs"
  printf '[package]\nname = "source"\nedition = "2024"\n[dependencies]\nlibsqlite3-sys = "=0.41.0"\n[workspace]\n' > "$work/Cargo.toml"
  manifest=$(cargo metadata --format-version 1 --manifest-path "$work/Cargo.toml" | grep -o '"manifest_path":"[^"]*libsqlite3-sys[^"]*' | cut -d'"' -f4)
  source=$(dirname "$manifest")/sqlite3
  AFL_QUIET=1 afl-clang-fast -O0 -DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION -I "$source" "$source/sqlite3.c" -x c - -lm -o "$work/sqlite" <<'C'
#include <sqlite3.h>
#include <stdio.h>

int main(void) {
    static char script[1 << 22];
    sqlite3 *db;
    char *error = 0;
    fread(script, 1, sizeof script - 1, stdin);
    sqlite3_open(":memory:", &db);
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    return sqlite3_exec(db, script, 0, 0, &error) != SQLITE_OK && puts(error) >= 0;
}
C
fi

rm -rf "$work/seeds" "$work/findings"
"$specgen" gen sql.spec -n 10 --seed 1 -o "$work/seeds"
echo '| Inputs | Edges covered | Of the edges of all seeds | Of the edges of any seed |'
echo '|---|--:|--:|--:|'
for flags in '--mode violate --level lexical' '--mode violate --level syntax' '--mode violate' '--mode valid' '--mode boundary'; do
  read -ra words <<< "$flags"
  { "$specgen" run sql.spec "${words[@]}" -n 300 --seed 2 --seeds "$work/seeds" --shrink-runs 0 -o "$work/findings" --force -- "$work/sqlite" 2>&1 || true; } |
    sed -nE "s/^edges: ([0-9]+) covered.* ([0-9.]+%) of .* ([0-9.]+%) of .*/| \`$flags\` | \\1 | \\2 | \\3 |/p"
done
