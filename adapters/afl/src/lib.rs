//! An AFL++ custom mutator. `SPECGEN_SPEC` names the spec, and `SPECGEN_MODE` lists the modes to
//! take in turn: any of `valid` (the default), `violate` and `boundary`, with commas between.

use std::env;
use std::ffi::{c_uint, c_void};

use specgen::{Mode, Options, Source, Spec};

/// The state that AFL++ hands back with each call.
pub struct Mutator {
    sources: Vec<Source<'static>>,
    turn: u64,
    /// AFL++ reads the latest mutant from here.
    output: Vec<u8>,
}

impl Mutator {
    /// The spec and its generators live as long as the fuzzer does.
    fn new(seed: u64) -> Result<Mutator, Box<dyn std::error::Error>> {
        let path = env::var_os("SPECGEN_SPEC")
            .ok_or("set SPECGEN_SPEC to a spec file, or to the name of a built-in spec")?;
        let (spec, mut sources) = (&*Box::leak(Box::new(Spec::load(path)?)), Vec::new());
        for name in env::var("SPECGEN_MODE").unwrap_or("valid".to_owned()).split(',') {
            let mode = match name.trim() {
                "valid" => Mode::Valid,
                "violate" => Mode::Violate,
                "boundary" => Mode::Boundary,
                other => {
                    return Err(format!(
                        "SPECGEN_MODE has `{other}`; the modes are valid, violate and boundary"
                    )
                    .into());
                }
            };
            let generator = Box::leak(Box::new(spec.generator(Options::new(mode).seed(seed))?));
            if generator.expected() == 0 {
                return Err(format!("no goal of {name} mode can be reached").into());
            }
            sources.push(generator.source());
        }
        Ok(Mutator { sources, turn: seed << 32, output: Vec::new() })
    }
}

/// Loads the spec, or ends the fuzzer with the reason.
#[unsafe(no_mangle)]
pub extern "C" fn afl_custom_init(_afl: *mut c_void, seed: c_uint) -> Box<Mutator> {
    Box::new(Mutator::new(seed.into()).unwrap_or_else(|error| {
        eprintln!("specgen: {error}");
        std::process::exit(2)
    }))
}

/// Points `output` at a mutant and gives its length. A length of 0 makes AFL++ skip the turn.
///
/// # Safety
///
/// `input` and `other` must each be null or point at as many bytes as their lengths say.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn afl_custom_fuzz(
    mutator: &mut Mutator,
    input: *const u8,
    input_length: usize,
    output: &mut *const u8,
    other: *const u8,
    other_length: usize,
    most: usize,
) -> usize {
    // SAFETY: the caller's promise.
    let bytes = |start: *const u8, length| {
        (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, length) })
    };
    mutator.turn += 1;
    let source = mutator.turn as usize % mutator.sources.len();
    // AFL++ offers another input with each call, and each would have to be parsed.
    let other = bytes(other, other_length).filter(|_| mutator.turn % 64 < 8);
    let mutant = mutator.sources[source].mutate(
        bytes(input, input_length).unwrap_or_default(),
        other,
        mutator.turn,
    );
    mutator.output = mutant
        .map(|sample| sample.bytes)
        .ok()
        .filter(|bytes| bytes.len() <= most)
        .unwrap_or_default();
    *output = mutator.output.as_ptr();
    mutator.output.len()
}

/// Asks for no steps of trimming, since AFL++'s own would break the constraints.
#[unsafe(no_mangle)]
pub extern "C" fn afl_custom_init_trim(
    _mutator: &mut Mutator,
    _input: *const u8,
    _length: usize,
) -> i32 {
    0
}

/// AFL++ only honours [`afl_custom_init_trim`] beside this and the next, though it never calls them.
#[unsafe(no_mangle)]
pub extern "C" fn afl_custom_trim(_mutator: &mut Mutator, _output: &mut *const u8) -> usize {
    0
}

/// See [`afl_custom_trim`].
#[unsafe(no_mangle)]
pub extern "C" fn afl_custom_post_trim(_mutator: &mut Mutator, _success: u8) -> i32 {
    0
}

/// Frees the state.
#[unsafe(no_mangle)]
pub extern "C" fn afl_custom_deinit(_mutator: Box<Mutator>) {}
