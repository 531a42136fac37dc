//! The checks that the fuzz targets share.

use specgen::{Score, Spec, Stage};

/// Panics if `text` could drive a terminal.
pub fn assert_harmless(text: &str) {
    assert!(
        !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'),
        "a control character in {text:?}"
    );
}

/// Scores and renders `input`, and checks that the figures agree. None if a limit is in the way.
pub fn score(spec: &Spec, input: &[u8]) -> Option<Score> {
    let score = spec.score(input).ok()?;
    assert_harmless(&score.render("input", input, false));
    assert_harmless(&score.details());
    assert!((0.0..=1.0).contains(&score.correctness), "{score:?}");
    assert_eq!(score.stage == Stage::Valid, score.correctness == 1.0, "{score:?}");
    assert_eq!(score.stage >= Stage::Semantic, score.distance == 0, "{score:?}");
    assert!(
        score.edits.iter().all(|edit| edit.start <= edit.end && edit.end <= input.len()),
        "{score:?}"
    );
    Some(score)
}
