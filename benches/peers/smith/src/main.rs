//! wasm-smith, with the features that `wasm.spec` has: `smith FOLDER COUNT`. It makes each module from
//! 4 KB of random bytes, and prints the seconds that generating took.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let config = wasm_smith::Config {
        compact_imports_enabled: false,
        exceptions_enabled: false,
        extended_const_enabled: false,
        gc_enabled: false,
        memory64_enabled: false,
        relaxed_simd_enabled: false,
        simd_enabled: false,
        tail_call_enabled: false,
        threads_enabled: false,
        wide_arithmetic_enabled: false,
        min_types: 1,
        min_funcs: 1,
        ..Default::default()
    };
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(1), [0; 4096]);
    let (start, mut modules) = (std::time::Instant::now(), Vec::new());
    for _ in 0..arguments[2].parse()? {
        random.fill(&mut bytes);
        let mut choices = arbitrary::Unstructured::new(&bytes);
        modules.push(wasm_smith::Module::new(config.clone(), &mut choices)?.to_bytes());
    }
    println!("{}", start.elapsed().as_secs_f64());
    for (index, module) in modules.iter().enumerate() {
        std::fs::write(format!("{}/{index}", arguments[1]), module)?;
    }
    Ok(())
}
