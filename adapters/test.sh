#!/usr/bin/env bash
# Lints the adapters, and runs each in its real fuzzer until that finds a fault behind checksums.
set -euo pipefail
cd "$(dirname "$0")"
../scripts/install-needs.sh test
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/../target}
cargo fmt --check
cargo clippy --locked --all-targets -- -D warnings
cargo build --locked --lib --examples
(cd .. && cargo build --locked)
specgen=$CARGO_TARGET_DIR/debug/specgen
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

AFL_QUIET=1 afl-clang-fast -O0 -Wall -Wextra -Werror -x c - -o "$work/reader" <<'C'
#include <stdio.h>
#include <stdlib.h>

static int packet(void) {
    unsigned char data[256];
    unsigned crc = ~0u, stated = 0;
    int kind = getchar(), size = getchar();
    if (size < 0 || fread(data + 1, 1, size, stdin) != (size_t)size) exit(1);
    data[0] = kind;
    for (int bit = 0; bit < 8 * (size + 1); bit++)
        crc = crc >> 1 ^ 0xedb88320 * ((crc ^ data[bit / 8] >> bit % 8) & 1);
    for (int i = 0; i < 4; i++) stated = stated << 8 | getchar();
    if (stated != ~crc) exit(1);
    return kind;
}

int main(void) {
    if (packet() == 'F' && packet() == 'A' && packet() == 'C' && packet() == 'E') abort();
    return 0;
}
C
"$specgen" gen packets.spec --seed 1 -c 'count(start..packet) == 1' > "$work/seed"
mkdir "$work/seeds" && mv "$work/seed" "$work/seeds"
SPECGEN_SPEC=packets.spec AFL_CUSTOM_MUTATOR_LIBRARY=$CARGO_TARGET_DIR/debug/libspecgen_afl.so AFL_CUSTOM_MUTATOR_ONLY=1 \
  AFL_BENCH_UNTIL_CRASH=1 AFL_NO_UI=1 AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1 \
  afl-fuzz -s 1 -V 180 -t 1000 -i "$work/seeds" -o "$work/afl" -- "$work/reader" > "$work/log" || { cat "$work/log"; exit 1; }
# The crash is there, and it and the whole queue are valid.
"$specgen" score "$work"/afl/default/{crashes,queue}/id* --spec packets.spec > /dev/null
echo "AFL++ found the fault after $(sed -n 's/^execs_done *: //p' "$work/afl/default/fuzzer_stats") runs"

# `specgen run` reads the same instrumentation.
"$specgen" run packets.spec -n 50 --seed 1 --shrink-runs 0 -o "$work/run" --edges -- "$work/reader" 2> "$work/log" || true
grep -E '^edges: [1-9][0-9]* covered' "$work/log"

port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
timeout 300 "$CARGO_TARGET_DIR/debug/examples/launcher" all "$port" "$work/libafl" > "$work/log" || { cat "$work/log"; exit 1; }
"$specgen" score "$work"/libafl/* --spec packets.spec > /dev/null
echo "LibAFL found the fault"
