//! Prints a few labelled inputs of each mode: `cargo run --example generate`.

use specgen::{Mode, Options, Spec};

fn main() -> Result<(), specgen::Error> {
    let spec = Spec::parse(
        r#"start = low:n ".." high:n where { require ordered: int(low) < int(high); }; n = r"0|[1-9][0-9]{0,2}";"#,
    )?;
    for mode in [Mode::Valid, Mode::Violate, Mode::Boundary] {
        for sample in spec.generator(Options::new(mode).seed(7).count(3))?.samples() {
            let sample = sample?;
            let label =
                sample.violates.map_or("valid".to_owned(), |name| format!("violates {name}"));
            println!("{mode:?}: {} ({label})", String::from_utf8_lossy(&sample.bytes));
        }
    }
    Ok(())
}
