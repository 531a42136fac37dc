#!/usr/bin/env bash
# Builds the wheel, installs it in a fresh environment, and lints and tests it there.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/wheel.sh dev
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/env"
export PATH=$work/env/bin:$PATH
pip install --quiet "${CARGO_TARGET_DIR:-target}"/wheel/*.whl hypothesis jsonschema mypy pytest ruff
ruff check --no-cache python
ruff format --no-cache --check python
(cd python && mypy --cache-dir "$work/mypy" specgen benches)
# From another folder, so that the installed package is the one that is tested.
cd "$work"
python -m mypy.stubtest specgen --ignore-missing-stub
for licence in "$root"/{LICENSE-APACHE,LICENSE-MIT,python/LICENSE-Z3}; do
  cmp "$licence" env/lib/python*/site-packages/specgen-*.dist-info/licenses/"${licence##*/}"
done
pytest --quiet -p no:cacheprovider --import-mode importlib "$root/python/tests"
