//! Any bytes as an input to a built-in spec.
//!
//! The first byte picks the spec, by its index in [`Spec::built_in_names`].

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use specgen::{Limits, Loader, Spec};

static SPECS: LazyLock<Vec<Spec>> = LazyLock::new(|| {
    let mut limits = Limits::default();
    (limits.max_size, limits.effort) = (1 << 20, 2);
    Spec::built_in_names()
        .map(|name| Loader::new().limits(limits).load(name).expect("a built-in spec loads"))
        .collect()
});

fuzz_target!(init: LazyLock::force(&SPECS), |data: &[u8]| {
    if let Some((&index, input)) = data.split_first() {
        specgen_fuzz::score(&SPECS[usize::from(index) % SPECS.len()], input);
    }
});
