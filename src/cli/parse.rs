//! `specgen parse`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use specgen::DerivationNode;

use crate::args::{SpecFlags, one_of};
use crate::{Failure, Outcome, terminal};

/// Print an input's derivation tree, with the values of its attributes
#[derive(Args)]
#[command(
    after_help = "Examples:\n  specgen parse input.c --spec tinyc.spec\n  specgen parse a.csv --spec csv.spec --format dot | dot -Tsvg > tree.svg"
)]
pub struct Parse {
    /// A file, or - for standard input
    file: PathBuf,
    /// A spec file, or the name of a built-in spec
    #[arg(long)]
    spec: PathBuf,
    /// How to print the tree; dot is for Graphviz
    #[arg(long, default_value = "text", value_parser = one_of(&[("text", Format::Text), ("json", Format::Json), ("dot", Format::Dot)]))]
    format: Format,
    #[command(flatten)]
    flags: SpecFlags,
}

#[derive(Clone, Copy)]
enum Format {
    Text,
    Json,
    Dot,
}

/// Deeper levels are numbered and not indented, or the output would grow with the square of the depth.
const MAX_INDENT: usize = 60;

impl Parse {
    pub fn run(self) -> Outcome {
        let (spec, name) = (self.flags.load(&self.spec)?, self.file.to_string_lossy());
        let input = self
            .flags
            .read(&self.file)
            .map_err(|why| Failure::Message(format!("cannot read {name}: {why}")))?;
        let failure = |why| Failure::Message(format!("cannot parse {name}: {why}"));
        let Some(nodes) = spec.scorer().derivation(&input).map_err(failure)? else {
            terminal::say(
                spec.score(&input)
                    .map_err(failure)?
                    .render(&name, &input, terminal::color(&std::io::stderr()))
                    .trim_end(),
            );
            return Ok(false);
        };
        terminal::print(&match self.format {
            Format::Text => nodes.iter().map(line).collect(),
            Format::Json => json(&nodes),
            Format::Dot => dot(&nodes),
        })?;
        Ok(nodes.iter().all(|node| node.violations.is_empty()))
    }
}

fn describe(node: &DerivationNode) -> Vec<String> {
    let head = format!(
        "{}{} {}..{}",
        node.label.as_ref().map(|label| format!("{label}: ")).unwrap_or_default(),
        node.name,
        node.start,
        node.end
    );
    let attributes = node.attributes.iter().map(|(name, value)| format!("{name} = {value}"));
    let text = node.text.clone().filter(|text| *text != node.name);
    [head]
        .into_iter()
        .chain(text)
        .chain(attributes)
        .chain(node.violations.iter().map(|name| format!("VIOLATES {name}")))
        .collect()
}

fn line(node: &DerivationNode) -> String {
    let level = if node.depth > MAX_INDENT { format!("({}) ", node.depth) } else { String::new() };
    format!("{}{level}{}\n", "  ".repeat(node.depth.min(MAX_INDENT)), describe(node).join("  "))
}

/// Nested objects, written without recursion: a tree may be as deep as its input is long.
fn json(nodes: &[DerivationNode]) -> String {
    let mut out = String::new();
    for (index, node) in nodes.iter().enumerate() {
        let mut object = serde_json::json!(node);
        object["attributes"] = node.attributes.iter().cloned().collect();
        let next = nodes.get(index + 1).map_or(0, |next| next.depth);
        let closed = "]}".repeat(node.depth + 1 - next);
        let object = object.to_string();
        let _ = write!(
            out,
            "{},\"children\":[{closed}{}",
            &object[..object.len() - 1],
            if next == 0 {
                "\n"
            } else if closed.is_empty() {
                ""
            } else {
                ","
            }
        );
    }
    out
}

fn dot(nodes: &[DerivationNode]) -> String {
    let (mut out, mut above) = (
        "digraph derivation {\n  ordering=out;\n  node [shape=box, fontname=monospace];\n"
            .to_owned(),
        Vec::new(),
    );
    for (index, node) in nodes.iter().enumerate() {
        let lines: Vec<String> = describe(node)
            .iter()
            .map(|line| line.replace('\\', "\\\\").replace('"', "\\\""))
            .collect();
        let _ = writeln!(
            out,
            "  n{index} [label=\"{}\"{}];",
            lines.join("\\n"),
            if node.violations.is_empty() { "" } else { ", color=red" }
        );
        above.truncate(node.depth);
        above.last().into_iter().for_each(|parent| _ = writeln!(out, "  n{parent} -> n{index};"));
        above.push(index);
    }
    out + "}\n"
}
