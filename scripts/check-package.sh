#!/usr/bin/env bash
# Installs specgen from its package archives and from a git URL, runs each in an empty folder, and
# embeds the library in a crate without the command's dependencies. It checks what is committed.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target} CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_PROFILE_DEV_DEBUG=false

try() (
  mkdir "$work/$1/empty" && cd "$work/$1/empty"
  ../bin/specgen gen c.spec --mode violate --only thread_local_storage --seed 1 > /dev/null
  echo 'int main(void) { return 0; }' > input.c
  ../bin/specgen score input.c --spec c.spec
)

cargo package --locked --no-verify
version=$(cargo pkgid specgen | sed 's/.*[#@]//')
unpacked=$work/crates/specgen-$version

# The archives of the inner crates stand in for a registry's, for whatever is built under `crates`.
mkdir -p "$work/crates/.cargo"
for name in $(cargo tree --locked --package specgen --prefix none | awk '/^specgen/ { print $1 }' | sort -u); do
  tar -xf "$CARGO_TARGET_DIR/package/$name-$version.crate" -C "$work/crates"
  [ "$name" = specgen ] ||
    echo "patch.crates-io.$name.path = '$name-$version'" >> "$work/crates/.cargo/config.toml"
done
(cd "$unpacked" && cargo update --workspace)
cargo install --locked --debug --path "$unpacked" --root "$work/archive"
try archive
cargo install --locked --debug --git "file://$root" specgen --root "$work/git"
try git

cargo new --quiet "$work/crates/user" && cd "$work/crates/user"
cargo add --quiet --path "$unpacked" --no-default-features
cp "$root/examples/generate.rs" src/main.rs
if cargo tree --edges normal | grep -E ' (clap|indicatif|toml) v'; then exit 1; fi
cargo check
