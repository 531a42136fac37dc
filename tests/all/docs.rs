//! The specs in the documentation work.

use std::fs;

use specgen::{Loader, Mode, Options};

use crate::support::{in_repository, run};

#[test]
fn every_spec_block_loads_and_generates() {
    let mut blocks = 0;
    let pages = fs::read_dir(in_repository("docs"))
        .unwrap()
        .chain(fs::read_dir(in_repository("")).unwrap())
        .map(|entry| entry.unwrap().path());
    for page in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        for block in fs::read_to_string(&page).unwrap().split("```spec\n").skip(1) {
            let source = block.split("```").next().unwrap();
            let host_functions = source
                .lines()
                .filter(|line| line.ends_with("-> int;"))
                .filter_map(|line| line.strip_prefix("fn ")?.split('(').next());
            let loader = host_functions.fold(Loader::new(), |loader, name| {
                loader.function(name, |data| data.len() as u64 % 10)
            });
            let spec =
                loader.parse(source).unwrap_or_else(|error| panic!("{}: {error}", page.display()));
            assert_eq!(run(&spec, Options::new(Mode::Valid).count(3)).samples.len(), 3, "{source}");
            blocks += 1;
        }
    }
    assert!(blocks >= 5, "only {blocks} blocks were found");
}

#[test]
fn modules_use_only_those_above_them_in_the_architecture() {
    let page = fs::read_to_string(in_repository("docs/architecture.md")).unwrap();
    let table = page.split("\n\n").find(|block| block.starts_with("| Module |")).unwrap();
    let order: Vec<&str> =
        table.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    assert!(order.len() > 10, "{order:?}");
    for (rank, module) in order.iter().enumerate().filter(|module| *module.1 != "cli") {
        let folder = ["src", "src/front", "src/plan"]
            .iter()
            .map(|parent| in_repository(&format!("{parent}/{module}")))
            .find(|folder| folder.is_dir());
        let mut paths = vec![folder.unwrap_or_else(|| panic!("`{module}` has no folder"))];
        while let Some(path) = paths.pop() {
            paths.extend(
                fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()),
            );
            let text = fs::read_to_string(&path).unwrap_or_default();
            let lower =
                order[rank + 1..].iter().find(|lower| text.contains(&format!("crate::{lower}::")));
            assert_eq!(lower, None, "in {}", path.display());
            // `plan` is the root of the crate that `smt` is in, so no path there names it.
            for used in text.split("crate::").skip(1).filter(|_| *module == "smt") {
                let mut allowed = order[..=rank].iter().chain(&["random"]);
                let is_allowed = allowed.any(|name| used.starts_with(&format!("{name}::")));
                assert!(is_allowed, "`smt` uses `plan` in {}", path.display());
            }
        }
    }
}
