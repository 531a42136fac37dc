//! fandango-rs on the grammars beside this folder, without their constraints: `compiled NAME COUNT`.
//! It prints the seconds that generating took, and then the inputs, each followed by a NUL.

extern crate alloc;

use std::io::Write;

macro_rules! language {
    ($module:ident, $grammar:tt) => {
        mod $module {
            use fandango_core::generation::Generated;
            use fandango_core::visitor::{Visitor, write::WriteVisitor};

            #[derive(fandango::Fandango)]
            #[fandango(grammar = $grammar, parse = false)]
            #[allow(dead_code)]
            pub struct Grammar;

            pub fn write(random: &mut rand::rngs::SmallRng, out: &mut Vec<u8>) {
                let _ = WriteVisitor::new(out)
                    .visit(&nonterminal_start::generate(random, &mut (), 0), 0);
            }
        }
    };
}

language!(csv, "grammars/csv.fan");
language!(xml, "grammars/xml.fan");
language!(json, "grammars/json.fan");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let write = match arguments[1].as_str() {
        "csv" => csv::write,
        "xml" => xml::write,
        _ => json::write,
    };
    let (mut random, mut out) = (rand::SeedableRng::seed_from_u64(1), Vec::with_capacity(1 << 28));
    let start = std::time::Instant::now();
    for _ in 0..arguments[2].parse()? {
        write(&mut random, &mut out);
        out.push(0);
    }
    println!("{}", start.elapsed().as_secs_f64());
    Ok(std::io::stdout().write_all(&out)?)
}
