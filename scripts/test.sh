#!/usr/bin/env bash
# Runs the linters and the tests, installing what they need.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-needs.sh test
shellcheck scripts/*.sh benches/*.sh adapters/*.sh .ci/run
cargo fmt --check
rustfmt --check --edition 2024 benches/peers/compiled/src/main.rs fuzz/src/*.rs fuzz/fuzz_targets/*.rs
cargo clippy --locked --all-targets --features arbitrary -- -D warnings
cargo test --locked --features arbitrary
