#!/usr/bin/env bash
# Builds specgen, installing what that needs, and runs it with these arguments.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/scripts/install-needs.sh" build
exec cargo run --release --locked --manifest-path "$root/Cargo.toml" -- "$@"
