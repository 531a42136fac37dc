//! Gives a spec a checksum that is written in Rust: `cargo run --example host_function`.

use specgen::{Loader, Mode, Options};

const NMEA: &str = r#"
    fn parity(data: text) -> int;

    start = "$" body:r"GP[A-Z]{3}(,[0-9]{1,4}){1,5}" "*" check:r"[0-9A-F]{2}" where {
        require checksum: int(check, 16) == parity(body);
    };
"#;

fn main() -> Result<(), specgen::Error> {
    let spec = Loader::new()
        .function("parity", |data| data.iter().fold(0, |parity, byte| parity ^ u64::from(*byte)))
        .parse(NMEA)?;
    for sample in spec.generator(Options::new(Mode::Valid).count(5))?.samples() {
        println!("{}", String::from_utf8_lossy(&sample?.bytes));
    }
    Ok(())
}
