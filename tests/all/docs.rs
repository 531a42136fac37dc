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
