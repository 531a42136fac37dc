fn main() {
    let a: Vec<String> = std::env::args().collect();
    let at = a.iter().position(|x| x == "--spec");
    let spec = specgen::Spec::load(&a[at.map_or(2, |i| i + 1)]).unwrap_or_else(|e| { eprintln!("{e}"); std::process::exit(2) });
    eprint!("{}", spec.warnings().render(false));
    let json = a.iter().any(|x| x == "jsonl");
    let mut ok = true;
    let mut scorer = spec.scorer();
    for f in &a[2..at.unwrap_or(2)] {
        let b = std::fs::read(f).unwrap();
        let s = scorer.score(&b).unwrap_or_else(|e| { eprintln!("{f}: {e}"); std::process::exit(2) });
        ok &= s.stage == specgen::Stage::Valid;
        if json { let mut v = serde_json::to_value(&s).unwrap(); v["file"] = f.as_str().into(); println!("{v}") } else { print!("{}", s.render(f, &b, false)) }
    }
    std::process::exit(!ok as i32)
}
