//! Specs of everyday formats, which a language model wrote from the manual without seeing their output.

use specgen::{Mode, Options, Spec};

use crate::support::{in_repository, run};

#[test]
fn each_generates_as_it_was_first_written() {
    for entry in std::fs::read_dir(in_repository("tests/everyday")).unwrap() {
        let path = entry.unwrap().path();
        let spec = Spec::load(&path).unwrap();
        let different = run(&spec, Options::new(Mode::Valid).count(20))
            .samples
            .into_iter()
            .map(|sample| sample.bytes);
        assert!(std::collections::BTreeSet::from_iter(different).len() >= 12, "{}", path.display());
    }
}
