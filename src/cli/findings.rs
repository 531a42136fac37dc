//! Where a program and the spec disagree: grouped, saved as they turn up, and shrunk at the end.

use std::collections::BTreeMap;
use std::fs;
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde::Serialize;
use specgen::{Spec, Stage};

use crate::target::{Answer, Runner, Target, Verdict};
use crate::{Failure, files, terminal};

/// What the spec says of an input.
#[derive(Clone, Serialize)]
pub struct Label {
    pub stage: Stage,
    /// The constraints that it violates, with commas between.
    pub violates: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Crash,
    Hang,
    ValidRejected,
    InvalidAccepted,
}

#[derive(Serialize)]
pub struct Finding {
    kind: Kind,
    #[serde(flatten)]
    label: Label,
    message: String,
    /// How many inputs showed it, and the first of them.
    count: u64,
    first: String,
    #[serde(skip)]
    folder: PathBuf,
}

pub struct Findings<'t> {
    target: &'t Target,
    /// Made with the first finding, unless the caller has named one.
    folder: Option<PathBuf>,
    groups: BTreeMap<(Kind, String, String), usize>,
    pub list: Vec<Finding>,
    /// The inputs that would have started a group past the most.
    unsaved: u64,
}

const MOST_GROUPS: usize = 1000;
const MOST_SHOWN: usize = 20;
/// A hang costs its whole timeout each time, so shrinking one gets this many seconds of those.
const HANG_SECONDS: f64 = 10.0;

impl Kind {
    pub fn of(stage: Stage, verdict: Verdict) -> Option<Kind> {
        match verdict {
            Verdict::Crashed => Some(Kind::Crash),
            Verdict::Hung => Some(Kind::Hang),
            Verdict::Accepted => (stage != Stage::Valid).then_some(Kind::InvalidAccepted),
            Verdict::Rejected(_) => (stage == Stage::Valid).then_some(Kind::ValidRejected),
        }
    }

    fn name(self) -> &'static str {
        ["crash", "hang", "valid-rejected", "invalid-accepted"][self as usize]
    }
}

/// A message without the numbers and the quoted text that differ from one input to the next.
fn gist(message: &str) -> String {
    static VARYING: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
        regex_lite::Regex::new(
            r#"( \(aka '[^']*'\))|\B'[^']*'|"[^"]*"|‘[^’]*’|`[^`']*[`']|0x[0-9a-fA-F]+|-?[0-9]+"#,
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

impl<'t> Findings<'t> {
    pub fn new(target: &'t Target, folder: Option<PathBuf>) -> Findings<'t> {
        Findings { target, folder, groups: BTreeMap::new(), list: Vec::new(), unsaved: 0 }
    }

    pub fn add(
        &mut self,
        kind: Kind,
        name: &str,
        input: &[u8],
        label: &Label,
        answer: &Answer,
    ) -> Result<(), Failure> {
        let key = (
            kind,
            label.violates.clone().unwrap_or(label.stage.name().to_owned()),
            gist(&answer.message),
        );
        if let Some(&known) = self.groups.get(&key) {
            self.list[known].count += 1;
        } else if self.list.len() == MOST_GROUPS {
            self.unsaved += 1;
        } else {
            let folder = self.new_folder(kind)?;
            files::write(&folder.join(&self.target.file), input)?;
            files::write(&folder.join("output.txt"), &answer.output)?;
            let script = folder.join("command.sh");
            files::write(&script, self.target.script(&self.target.file))?;
            let _ = fs::set_permissions(script, fs::Permissions::from_mode(0o755));
            self.groups.insert(key, self.list.len());
            self.list.push(Finding {
                kind,
                label: label.clone(),
                message: answer.message.clone(),
                count: 1,
                first: name.to_owned(),
                folder,
            });
        }
        Ok(())
    }

    /// A folder that did not exist, so that an earlier run's findings stay.
    fn new_folder(&mut self, kind: Kind) -> Result<PathBuf, Failure> {
        let parent = match &self.folder {
            Some(folder) => folder,
            None => self.folder.insert(
                tempfile::Builder::new()
                    .prefix("specgen-findings-")
                    .tempdir()
                    .map_err(Failure::io("make a folder for findings"))?
                    .keep(),
            ),
        };
        let mut names = (self.list.len() + 1..)
            .map(|number| parent.join(format!("{number:03}-{}", kind.name())));
        let folder = names.find(|folder| fs::symlink_metadata(folder).is_err()).unwrap_or_default();
        fs::create_dir(&folder)
            .map_err(Failure::io(format!("make the folder {}", folder.display())))
            .map(|()| folder)
    }

    /// Shrinks the first findings, with at most `runs` of the program for each.
    pub fn shrink(
        &mut self,
        spec: &Spec,
        runner: &mut Runner<'_>,
        runs: u64,
    ) -> Result<(), Failure> {
        let bar = terminal::progress(self.list.len().min(MOST_SHOWN) as u64, false);
        for finding in bar.wrap_iter(self.list.iter_mut().take(MOST_SHOWN)) {
            let file = finding.folder.join(&self.target.file);
            let original =
                fs::read(&file).map_err(Failure::io(format!("read {}", file.display())))?;
            let (mut left, mut hangs) =
                (runs, (HANG_SECONDS / self.target.timeout.as_secs_f64()).ceil());
            let (mut last, mut failure) = (None, None);
            let small = spec.shrink(&original, |input| {
                let answer = (left > 0 && hangs > 0.0)
                    .then(|| runner.run(input).map_err(|error| failure = Some(error)).ok())
                    .flatten();
                let Some(answer) = answer else { return ControlFlow::Break(()) };
                (left, hangs) = (left - 1, hangs - f64::from(answer.verdict == Verdict::Hung));
                let same = Kind::of(finding.label.stage, answer.verdict) == Some(finding.kind)
                    && gist(&answer.message) == gist(&finding.message);
                last = same.then_some(answer).or(last.take());
                ControlFlow::Continue(same)
            });
            if let (Ok(small), Some(answer)) = (small, last) {
                files::write(
                    &finding.folder.join(self.target.file.replacen("input", "original", 1)),
                    original,
                )?;
                files::write(&file, small)?;
                files::write(&finding.folder.join("output.txt"), answer.output)?;
                finding.message = answer.message;
            }
            failure.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    pub fn json(&self) -> serde_json::Value {
        let record = |finding: &Finding| {
            let mut record = serde_json::json!(finding);
            record["folder"] = finding.folder.to_string_lossy().into();
            record
        };
        self.list.iter().map(record).collect()
    }

    pub fn summarise(&self) {
        for Finding { kind, label, message, count, folder, .. } in self.list.iter().take(MOST_SHOWN)
        {
            let label = label
                .violates
                .as_ref()
                .map_or(label.stage.name().to_owned(), |names| format!("violates {names}"));
            let message: String =
                specgen::printable(message.as_bytes()).chars().take(200).collect();
            terminal::say(format!(
                "{} ({label}), {count} of the inputs{}{message}",
                kind.name(),
                if message.is_empty() { "" } else { ": " }
            ));
            terminal::say(format!("    {}", files::shown(&folder.join("command.sh"))));
        }
        if let Some(folder) = self.folder.as_deref().filter(|_| !self.list.is_empty()) {
            terminal::say(format!("findings: {}, in {}", self.list.len(), files::shown(folder)));
        }
        if self.unsaved > 0 {
            terminal::say(format!(
                "{} more inputs were not saved: the limit is {MOST_GROUPS} findings",
                self.unsaved
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn messages_that_differ_by_the_input_have_one_gist() {
        let same = |a, b| super::gist(a) == super::gist(b);
        assert!(same("line 3: unknown name 'a' (aka 'b')", "line 41: unknown name 'cd'"));
        assert!(same("no such column: total", "no such column: t.x"));
        assert!(!same("error: overflow", "error: underflow"));
        assert!(!same("can't divide, won't try", "can't multiply, won't try"));
    }
}
