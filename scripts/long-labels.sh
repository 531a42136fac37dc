#!/usr/bin/env bash
# Holds the labels of inputs from random specs against their scores, for far longer than CI does.
# Usage: long-labels.sh [LABELS [SEED]]
set -euo pipefail
cd "$(dirname "$0")/.."
# With debug assertions, the reference evaluator judges each compiled input too.
SPECGEN_LABELS="${1:-10000000}" SPECGEN_SEED="${2:-1}" \
  cargo test --locked --release --config profile.release.package.specgen.debug-assertions=true \
  --test all labels_agree_with_scores -- --nocapture
