//! The files of one finding, fit to attach to a bug report.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use specgen::Stage;

use super::markdown::{block, code, words};
use super::{Finding, Kind, Origin};
use crate::run::{Panel, Trial};
use crate::target::Verdict;
use crate::{Failure, files};

impl Finding {
    /// Writes all but the original, in place of what was there.
    pub(super) fn save(
        &self,
        trial: &Trial,
        panel: &Panel<'_>,
        origin: &Origin,
    ) -> Result<(), Failure> {
        let said = panel.said(trial);
        let culprit =
            said.iter().position(|said| said.0.name() == self.case.targets[0]).unwrap_or(0);
        let file = &panel.targets[0].file;
        files::replace(&self.folder.join(file), &trial.bytes)?;
        let mut rows = String::new();
        for (at, (target, answer)) in said.iter().enumerate() {
            let suffix = if at == culprit { String::new() } else { format!("-{}", at + 1) };
            let (script, output) = (format!("command{suffix}.sh"), format!("output{suffix}.txt"));
            files::write(&self.folder.join(&output), &answer.output)?;
            files::write(&self.folder.join(&script), target.script(file))?;
            let _ =
                fs::set_permissions(self.folder.join(&script), fs::Permissions::from_mode(0o755));
            let verdict = match answer.verdict {
                Verdict::Accepted => "accepted it",
                Verdict::Rejected(_) => "rejected it",
                Verdict::Crashed => "crashed",
                Verdict::Hung => "did not end",
            };
            let status = answer
                .status
                .map_or(format!("stopped after {:?}", target.timeout), |status| status.to_string());
            let version = panel.version(target).map_or("version unknown".to_owned(), code);
            let _ = writeln!(
                rows,
                "- {} ({version}) {verdict}; {status}. `./{script}` repeats that, and `{output}` has what it printed.",
                code(target.name())
            );
        }
        trial
            .expected
            .iter()
            .try_for_each(|expected| files::write(&self.folder.join("expected.txt"), expected))?;
        let who = Vec::from_iter(self.case.targets.iter().map(|name| code(name))).join(", ");
        let minority = if self.case.kind == Kind::Differ {
            format!("In the minority: {who}.\n\n")
        } else {
            String::new()
        };
        let message = block(&self.case.message);
        let message = if message.is_empty() { message } else { message + "\n" };
        let source = origin.seed.map_or(format!("The file {}", code(&self.first)), |seed| {
            format!("Input {} of seed {seed}", self.first)
        });
        let text = format!(
            "# {}: {who}\n\n## Expected\n\n{}\n## What happened\n\n{minority}{message}{rows}\n## Origin\n\n\
             {source}, from specgen {}:\n\n{}",
            self.case.kind.name(),
            expectation(file, trial),
            env!("CARGO_PKG_VERSION"),
            block(&origin.call),
        );
        files::write(&self.folder.join("README.md"), text)
    }
}

fn expectation(file: &str, trial: &Trial) -> String {
    let mut text = match (trial.label.stage, &trial.expected) {
        (Stage::Valid, None) => format!("`{file}` is valid, so it should be accepted.\n"),
        (Stage::Valid, Some(_)) => format!(
            "`{file}` is valid, so it should be accepted, with the output in `expected.txt`.\n"
        ),
        (stage, _) => format!("`{file}` has a {} error, so it should be rejected.\n", stage.name()),
    };
    for violation in trial.score.iter().flat_map(|score| &score.violations) {
        let mut place = format!("bytes {} to {}", violation.start, violation.end);
        if !specgen::is_binary(&trial.bytes) {
            let before = &trial.bytes[..violation.start.min(trial.bytes.len())];
            place = format!("line {} ({place})", 1 + memchr::memchr_iter(b'\n', before).count());
        }
        let _ = write!(
            text,
            "\nAt {place} it violates `{}`, which {} states. {}\n\n{}",
            violation.constraint,
            code(&violation.place),
            words(&violation.doc),
            block(&violation.condition),
        );
    }
    text
}
