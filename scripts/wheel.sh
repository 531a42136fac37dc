#!/usr/bin/env bash
# Builds the Python package's wheel, with z3, the specgen command and their licences in it, into target/wheel/.
# Usage: wheel.sh [release|dev]
set -euo pipefail
cd "$(dirname "$0")/.."
profile=${1:-release}
scripts/install-needs.sh wheel
target=${CARGO_TARGET_DIR:-$PWD/target}
tools=$target/wheel-tools
[ -x "$tools/bin/auditwheel" ] || { python3 -m venv "$tools" && "$tools/bin/pip" install --quiet maturin auditwheel patchelf; }
export PATH=$tools/bin:$PATH

# maturin puts what is in this folder on the user's PATH.
data=python/specgen._native.data
work=$(mktemp -d)
trap 'rm -rf "$work" "$data"' EXIT
# With the features that the package's crate turns on, so that the library is built once.
cargo build --locked --profile "$profile" --workspace --bin specgen
mkdir -p "$data/scripts"
strip -o "$data/scripts/specgen" "$target/${profile/dev/debug}/specgen"
maturin build --locked --profile "$profile" --strip --manifest-path python/Cargo.toml --auditwheel skip --out "$work"
rm -rf "$target/wheel"
auditwheel repair --wheel-dir "$target/wheel" "$work"/*.whl
