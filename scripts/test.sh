#!/usr/bin/env bash
# Runs the linters and the tests, installing what they need.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-needs.sh test
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
shellcheck scripts/*.sh benches/*.sh adapters/*.sh adapters/harness/*.sh python/*.sh .ci/run
cargo fmt --all --check
rustfmt --check --edition 2024 benches/peers/compiled/src/main.rs fuzz/src/*.rs fuzz/fuzz_targets/*.rs
cargo clippy --locked --workspace --all-targets --features specgen/arbitrary -- -D warnings
cargo test --locked --features arbitrary
python/test.sh
(cd editors && npm install --silent && npm run --silent lint)

cd adapters
clang-tidy --quiet --warnings-as-errors='*' harness/c/server.c harness/c/runtime.h -- -xc -Wall -Wextra
cargo fmt --check
cargo clippy --locked --all-targets -- -D warnings
cargo test --locked --package specgen-harness
