//! Looks for z3, and embeds `targets/`.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    if !has_z3() {
        println!("cargo::error=specgen needs the z3 library, and the linker cannot find it.");
        println!(
            "cargo::error=Install it: `apt-get install libz3-dev` (Debian, Ubuntu), `dnf install z3-devel` (Fedora) or `pacman -S z3` (Arch)."
        );
        println!(
            "cargo::error=Or set Z3_LIBRARY_PATH_OVERRIDE to its folder, or build it from source with `--features vendored-z3`."
        );
        return;
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    println!("cargo:rerun-if-changed=targets");
    let mut table = String::from("&[\n");
    embed("targets", &mut table);
    fs::write(out.join("targets.rs"), table + "]\n").expect("OUT_DIR is writable");
}

/// False only where linking is sure to fail, which it would do late and with a page of symbols.
fn has_z3() -> bool {
    let told = ["CARGO_FEATURE_VENDORED_Z3", "Z3_LIBRARY_PATH_OVERRIDE", "DOCS_RS"]
        .iter()
        .any(|name| env::var_os(name).is_some());
    let is_native_linux = cfg!(target_os = "linux") && env::var("TARGET") == env::var("HOST");
    let has_search_path =
        env::var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("-L"));
    let is_registered = || {
        Command::new("pkg-config")
            .args(["--exists", "z3"])
            .status()
            .is_ok_and(|status| status.success())
    };
    // The compiler prints the bare name of a library that it does not find.
    let is_linkable = |name| {
        Command::new("cc")
            .arg(format!("-print-file-name={name}"))
            .output()
            .map_or(true, |output| output.stdout.contains(&b'/'))
    };
    told || !is_native_linux
        || has_search_path
        || is_registered()
        || ["libz3.so", "libz3.a"].into_iter().any(is_linkable)
}

/// Appends a `(path, text)` row for every target file under `folder`, in name order.
fn embed(folder: &str, table: &mut String) {
    let mut names: Vec<String> = fs::read_dir(folder)
        .expect("the folder is part of the package")
        .map(|entry| entry.expect("a readable entry").file_name())
        .map(|name| name.to_string_lossy().into_owned())
        .collect();
    names.sort();
    for name in names {
        let path = format!("{folder}/{name}");
        if Path::new(&path).is_dir() {
            embed(&path, table);
        } else if name.ends_with(".toml") {
            let text = format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{path}\"))");
            writeln!(table, "({path:?}, {text}),").expect("writing to a string");
        }
    }
}
