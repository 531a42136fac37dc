#!/usr/bin/env bash
# Measures specgen beside its peers, which it installs, and then against itself.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-needs.sh bench
cargo bench --locked --bench peers --bench speed
