//! What is wrong with the programs' answers to one input.

use serde::{Deserialize, Serialize};
use specgen::Stage;

use crate::target::{Answer, Target, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Crash,
    Hang,
    ValidRejected,
    InvalidAccepted,
    WrongOutput,
    Differ,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Case {
    pub kind: Kind,
    /// The names of the targets at fault; where they differ, of those in the minority.
    pub targets: Vec<String>,
    pub message: String,
}

/// A target and what it said.
pub type Said<'a> = (&'a Target, &'a Answer);

const OTHER_OUTPUT: &str = "printed";

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Crash => "crash",
            Kind::Hang => "hang",
            Kind::ValidRejected => "valid-rejected",
            Kind::InvalidAccepted => "invalid-accepted",
            Kind::WrongOutput => "wrong-output",
            Kind::Differ => "differ",
        }
    }
}

impl Case {
    fn new(kind: Kind, who: &[Said<'_>], message: String) -> Case {
        Case { kind, targets: who.iter().map(|said| said.0.name().to_owned()).collect(), message }
    }

    /// Whether it is about output, which gives no clue to its cause.
    pub fn is_of_output(&self) -> bool {
        self.kind == Kind::WrongOutput
            || self.kind == Kind::Differ && self.message.starts_with(OTHER_OUTPUT)
    }

    /// What cases of one cause have in common.
    pub fn signature(&self) -> (Kind, Vec<String>, String) {
        let gist = if self.is_of_output() { String::new() } else { gist(&self.message) };
        (self.kind, self.targets.clone(), gist)
    }
}

/// The cases of an input at `stage`, for which the spec may state the `expected` output.
pub fn cases(stage: Stage, expected: Option<&[u8]>, all: &[Said<'_>]) -> Vec<Case> {
    let (mut cases, mut accepting, mut rejecting) = (Vec::new(), Vec::new(), Vec::new());
    for &said in all {
        match said.1.verdict {
            Verdict::Accepted => accepting.push(said),
            Verdict::Rejected(_) => rejecting.push(said),
            Verdict::Crashed => cases.push(Case::new(Kind::Crash, &[said], said.1.message.clone())),
            Verdict::Hung => cases.push(Case::new(Kind::Hang, &[said], String::new())),
        }
    }
    let is_valid = stage == Stage::Valid;
    cases.extend(match (accepting.first(), rejecting.first()) {
        // In a tie, the spec has the casting vote.
        (Some(_), Some((_, answer)))
            if (rejecting.len(), !is_valid) < (accepting.len(), is_valid) =>
        {
            Some(Case::new(
                Kind::Differ,
                &rejecting,
                format!("rejected what others accept: {}", answer.message),
            ))
        }
        (Some(_), Some((_, answer))) => Some(Case::new(
            Kind::Differ,
            &accepting,
            format!("accepted what others reject: {}", answer.message),
        )),
        (None, Some((_, answer))) if is_valid => {
            Some(Case::new(Kind::ValidRejected, &rejecting, answer.message.clone()))
        }
        (Some(_), None) if !is_valid => {
            Some(Case::new(Kind::InvalidAccepted, &accepting, String::new()))
        }
        _ => None,
    });
    // Nothing is promised of what an invalid input prints.
    let printed: Vec<(Said<'_>, &[u8])> = accepting
        .iter()
        .filter(|_| is_valid)
        .filter_map(|&said| Some((said, said.1.stdout.as_deref()?)))
        .collect();
    let votes = |output: &&[u8]| printed.iter().filter(|other| other.1 == *output).count();
    let commonest = printed.iter().rev().map(|pair| pair.1).max_by_key(votes);
    let right = expected.or(commonest).unwrap_or_default();
    let (who, wrong): (Vec<Said<'_>>, Vec<&[u8]>) =
        printed.iter().copied().filter(|pair| pair.1 != right).unzip();
    let kind = if expected.is_some() { Kind::WrongOutput } else { Kind::Differ };
    cases.extend(wrong.first().map(|wrong| Case::new(kind, &who, first_difference(wrong, right))));
    cases
}

fn first_difference(wrong: &[u8], right: &[u8]) -> String {
    const SHOWN: usize = 40;
    let same = wrong.iter().zip(right).take_while(|(a, b)| a == b).count();
    let start = same.saturating_sub(SHOWN / 2);
    let show =
        |output: &[u8]| output[start..output.len().min(start + SHOWN)].escape_ascii().to_string();
    let place = if start == 0 { String::new() } else { format!(", from byte {start} on") };
    format!("{OTHER_OUTPUT} \"{}\" in place of \"{}\"{place}", show(wrong), show(right))
}

/// A message without the numbers and the quoted text that differ from one input to the next.
pub fn gist(message: &str) -> String {
    static VARYING: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
        regex_lite::Regex::new(
            r#"( \(aka '[^']*'\))|\B'[^']*'|"[^"]*"|‘[^’]*’|`[^`']*[`']|0x[0-9a-fA-F]+|\b[0-9a-f]*[0-9][0-9a-f]*\b|-?[0-9]+"#,
        )
        .expect("a valid regex")
    });
    let kept = VARYING.replace_all(
        message,
        |found: &regex_lite::Captures<'_>| if found.get(1).is_some() { "" } else { "_" },
    );
    // In `no such column: total`, what follows the colon is the input's.
    match kept.rsplit_once(": ") {
        Some((head, tail))
            if !tail.contains(' ')
                && head.rsplit(": ").next().is_some_and(|clause| clause.contains(' ')) =>
        {
            head.to_owned()
        }
        _ => kept.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn messages_that_differ_by_the_input_have_one_gist() {
        let same = |a, b| super::gist(a) == super::gist(b);
        assert!(same("line 3: unknown name 'a' (aka 'b')", "line 41: unknown name 'cd'"));
        assert!(same("no such column: total", "no such column: t.x"));
        assert!(same("invalid size of 381f7ff0cc", "invalid size of f17"));
        assert!(!same("error: overflow", "error: underflow"));
        assert!(!same("can't divide, won't try", "can't multiply, won't try"));
    }
}
