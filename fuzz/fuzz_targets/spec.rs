//! Any text as a spec. If it loads, an input is scored and one is drawn, under low limits.
//!
//! The data is the spec, then optionally a zero byte and the input to score.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use specgen::{Limits, Loader, Mode, Options, Stage};
use specgen_fuzz::{assert_harmless, score};

fuzz_target!(|data: &[u8]| -> Corpus {
    let mut parts = data.splitn(2, |&byte| byte == 0);
    let (text, input) =
        (String::from_utf8_lossy(parts.next().unwrap_or_default()), parts.next().unwrap_or(b"a1"));
    // A finding must not depend on the files of the machine.
    if text.split("use").skip(1).any(|rest| rest.trim_start().starts_with(['"', '/'])) {
        return Corpus::Reject;
    }
    let mut limits = Limits::default();
    (limits.max_size, limits.max_int_bits, limits.fuel, limits.effort) = (4096, 1024, 1000, 1);
    let spec = match Loader::new().limits(limits).parse(&text) {
        Ok(spec) => spec,
        Err(error) => {
            assert_harmless(&error.to_string());
            return Corpus::Keep;
        }
    };
    assert_harmless(&spec.warnings().to_string());
    spec.explain();
    score(&spec, input);

    // A mode with goals settles them all first, which only a short spec does quickly.
    let modes = [Mode::Valid, Mode::Violate, Mode::Boundary, Mode::Cover];
    let mode = if text.len() < 400 { modes[data.len() % modes.len()] } else { Mode::Valid };
    let Ok(generator) = spec.generator(Options::new(mode).count(1).size(40)) else {
        return Corpus::Keep;
    };
    if let Some(Ok(sample)) = generator.samples().next()
        && let Some(score) = score(&spec, &sample.bytes)
        && mode == Mode::Valid
    {
        assert!(
            score.stage == Stage::Valid || !score.violations_exact,
            "the valid input {:?} scores {score:?}",
            sample.bytes
        );
    }
    Corpus::Keep
});
