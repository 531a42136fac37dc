//! Any text as a grammar. It gives a spec that loads, or an error with a place in the grammar.
//!
//! The first byte picks the notation: `0` is ANTLR, `1` ABNF, `2` Fandango, and `3` and `4` a schema in JSON or YAML.

#![no_main]

use libfuzzer_sys::fuzz_target;
use specgen::{Error, Spec};
use specgen_fuzz::assert_harmless;

fuzz_target!(|data: &[u8]| {
    let Some((&notation, text)) = data.split_first() else { return };
    let name = format!(
        "specgen-fuzz-{}.{}",
        std::process::id(),
        ["g4", "abnf", "fan", "json", "yaml"][usize::from(notation.wrapping_sub(b'0')) % 5]
    );
    let path = std::env::temp_dir().join(&name);
    std::fs::write(&path, text).expect("the temporary folder is writable");
    let result = specgen::import(&[&path]);
    std::fs::remove_file(&path).expect("the file was just written");
    match result {
        Ok(imported) => {
            assert_harmless(&imported.warnings.to_string());
            assert_harmless(&imported.spec);
            Spec::parse(&imported.spec).expect("what is imported loads");
        }
        Err(error) => {
            let message = error.to_string();
            assert_harmless(&message);
            // Bytes that are no text have no place to show.
            let unreadable =
                matches!(error, Error::Usage(_)) && message.contains("save the file as UTF-8");
            assert!(
                unreadable || message.contains(&format!("{name}:")),
                "not located in the grammar:\n{message}"
            );
        }
    }
});
