#!/usr/bin/env bash
# Runs the linters and the tests, installing what they need.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-needs.sh test
shellcheck scripts/*.sh .ci/run
cargo fmt --check
cargo clippy --locked --all-targets -- -D warnings
cargo test --locked
