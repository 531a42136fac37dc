//! Builds the parser of `.spec` files, and embeds `stdlib/` and `specs/`. Those two and `grammar/` are
//! links to the top of the repository, which `cargo package` replaces with copies.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    lalrpop::Configuration::new()
        .set_in_dir("grammar")
        .set_out_dir(&out)
        .emit_rerun_directives(true)
        .process()
        .expect("grammar/spec.lalrpop is a valid LR(1) grammar");

    let mut table = String::from("&[\n");
    for folder in ["stdlib", "specs"] {
        println!("cargo:rerun-if-changed={folder}");
        embed(folder, &mut table);
    }
    fs::write(out.join("embedded.rs"), table + "]\n").expect("OUT_DIR is writable");
}

/// Appends a `(path, text)` row for every spec under `folder`, in name order.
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
        } else if name.ends_with(".spec") {
            let text = format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{path}\"))");
            writeln!(table, "({path:?}, {text}),").expect("writing to a string");
        }
    }
}
