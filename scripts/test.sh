#!/usr/bin/env bash
# Runs the linters and the tests, installing what they need.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-needs.sh test
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
shellcheck -x scripts/*.sh benches/*.sh adapters/*.sh adapters/harness/*.sh python/*.sh .ci/run
cargo fmt --all --check
cargo test --locked --features arbitrary

# What follows builds the library anew each time, and runs little of it.
export CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_PROFILE_DEV_DEBUG=false
cargo clippy --locked --workspace --all-targets --features specgen/arbitrary -- -D warnings
python/test.sh
(cd editors && npm install --silent && npm run --silent lint)

clang-tidy --quiet --warnings-as-errors='*' adapters/harness/c/{server.c,runtime.h} -- -xc -Wall -Wextra
for workspace in adapters fuzz benches/peers/compiled benches/peers/smith; do
  (cd "$workspace" && cargo fmt --check && cargo clippy --locked --all-targets -- -D warnings)
done
cargo test --locked --manifest-path adapters/Cargo.toml --package specgen-harness
