#!/usr/bin/env bash
# Holds the labels of inputs from random specs against their scores, for far longer than CI does.
# Usage: long-labels.sh [LABELS [SEED]]
set -euo pipefail
cd "$(dirname "$0")/.."
SPECGEN_LABELS="${1:-10000000}" SPECGEN_SEED="${2:-1}" \
  cargo test --locked --release --test all labels_agree_with_scores -- --nocapture
