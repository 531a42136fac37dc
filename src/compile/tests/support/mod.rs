//! What the tests of whole specs share.

use std::sync::Arc;

use specgen_front::ir::{self, Failure, Origin, Program, Request};

#[track_caller]
pub fn load(text: &str) -> Arc<Program> {
    match ir::compile(&Origin::Text("spec".into(), text.into()), &Request::default()) {
        Ok((program, _)) => Arc::new(program),
        Err(Failure::Call(why)) => panic!("{why}"),
        Err(Failure::Located(sources, problems)) => {
            panic!("{}", String::from_iter(problems.iter().map(|own| own.render(&sources, false))))
        }
    }
}
