//! Puts the rules of the grammars beside this folder in `grammars/`, where the macro looks for them.

use std::fs;

fn main() -> std::io::Result<()> {
    fs::create_dir_all("grammars")?;
    for name in ["csv", "xml", "json"] {
        println!("cargo::rerun-if-changed=../{name}.fan");
        let grammar = fs::read_to_string(format!("../{name}.fan"))?;
        let rules: Vec<&str> = grammar.lines().filter(|line| line.starts_with('<')).collect();
        fs::write(format!("grammars/{name}.fan"), rules.join(";\n") + ";\n")?;
    }
    Ok(())
}
