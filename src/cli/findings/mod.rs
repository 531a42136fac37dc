//! Where a program and the spec disagree: grouped, saved as they turn up, and shrunk at the end.

mod case;
mod folder;
mod markdown;
pub mod panel;

use std::collections::BTreeMap;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use specgen::{Spec, Stage};

use crate::run::{Panel, Trial};
use crate::target::Verdict;
use crate::{Failure, files, terminal};

pub use case::{Case, Kind, Said, cases, gist};

/// What the spec says of an input.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub stage: Stage,
    /// The constraints that it violates, with commas between.
    pub violates: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    #[serde(flatten)]
    case: Case,
    #[serde(flatten)]
    label: Label,
    /// How many inputs showed it, and the first of them.
    count: u64,
    first: String,
    /// Whether shrinking has had its turn.
    shrunk: bool,
    /// The name of its folder, and the path of that.
    name: String,
    #[serde(skip)]
    folder: PathBuf,
}

/// How the inputs came about.
pub struct Origin {
    /// None for inputs from files.
    pub seed: Option<u64>,
    /// The command line.
    pub call: String,
}

type Group = ((Kind, Vec<String>, String), String);

pub struct Findings {
    origin: Origin,
    /// Made with the first finding, unless the caller has named one.
    folder: Option<PathBuf>,
    groups: BTreeMap<Group, Vec<usize>>,
    pub list: Vec<Finding>,
    /// The inputs that would have started a group past the most.
    unsaved: u64,
    is_campaign: bool,
}

/// Wrong outputs all look alike whatever their causes, so this many of them are kept apart.
const MOST_OF_OUTPUT: usize = 10;
const MOST_GROUPS: usize = 1000;
const MOST_SHOWN: usize = 20;
/// A hang costs its whole timeout each time, so shrinking one gets this many seconds of those.
const HANG_SECONDS: f64 = 10.0;

fn group(case: &Case, label: &Label) -> Group {
    (case.signature(), label.violates.clone().unwrap_or(label.stage.name().to_owned()))
}

impl Findings {
    /// `earlier` are those that a campaign has in `folder` already, and none for any other run.
    pub fn new(origin: Origin, folder: Option<PathBuf>, earlier: Option<Vec<Finding>>) -> Findings {
        let is_campaign = earlier.is_some();
        let mut findings = Findings {
            origin,
            folder,
            groups: BTreeMap::new(),
            list: Vec::new(),
            unsaved: 0,
            is_campaign,
        };
        for mut finding in earlier.into_iter().flatten() {
            finding.folder = findings.folder.clone().unwrap_or_default().join(&finding.name);
            findings.keep(finding);
        }
        findings
    }

    fn keep(&mut self, finding: Finding) {
        self.groups.entry(group(&finding.case, &finding.label)).or_default().push(self.list.len());
        self.list.push(finding);
    }

    pub fn add(&mut self, case: Case, trial: &Trial, panel: &Panel<'_>) -> Result<(), Failure> {
        let most = if case.is_of_output() { MOST_OF_OUTPUT } else { 1 };
        if let Some(&known) =
            self.groups.get(&group(&case, &trial.label)).and_then(|known| known.get(most - 1))
        {
            self.list[known].count += 1;
        } else if self.list.len() == MOST_GROUPS {
            self.unsaved += 1;
        } else {
            let folder = self.new_folder(case.kind, &panel.targets[0].file, trial)?;
            let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let finding = Finding {
                case,
                label: trial.label.clone(),
                count: 1,
                first: trial.name.clone(),
                shrunk: false,
                name,
                folder,
            };
            finding.save(trial, panel, &self.origin)?;
            self.keep(finding);
        }
        Ok(())
    }

    /// A folder that did not exist, so that an earlier run's findings stay. But a campaign that was killed
    /// before it could note a finding meets that input again, and takes up the folder that it had begun.
    fn new_folder(&mut self, kind: Kind, file: &str, trial: &Trial) -> Result<PathBuf, Failure> {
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
        let is_begun = |folder: &Path| {
            let draft = files::draft_of(&folder.join(file));
            let is_bare = |mut entries: fs::ReadDir| {
                entries.all(|entry| entry.is_ok_and(|entry| entry.path() == draft))
            };
            self.is_campaign
                && self.list.iter().all(|finding| finding.folder != folder)
                && (folder.read_dir().is_ok_and(is_bare)
                    || fs::read(folder.join(file)).is_ok_and(|input| input == trial.bytes))
        };
        let is_free = |folder: &PathBuf| fs::symlink_metadata(folder).is_err() || is_begun(folder);
        let folder = names.find(is_free).unwrap_or_default();
        // Of two runs that add to one folder, only one may make it.
        (if self.is_campaign { fs::create_dir_all(&folder) } else { fs::create_dir(&folder) })
            .map_err(Failure::io(format!("make the folder {}", folder.display())))
            .map(|()| folder)
    }

    /// Shrinks the first findings that are yet to be, with at most `runs` trials for each.
    pub fn shrink(&mut self, spec: &Spec, panel: &mut Panel<'_>, runs: u64) -> Result<(), Failure> {
        let is_due =
            |finding: &&mut Finding| runs > 0 && !finding.shrunk && finding.folder.exists();
        let due: Vec<&mut Finding> = self.list.iter_mut().filter(is_due).take(MOST_SHOWN).collect();
        let (bar, mut scorer) = (terminal::progress(due.len() as u64, false), spec.scorer());
        let (name, timeout) = (&panel.targets[0].file, panel.targets[0].timeout);
        for finding in bar.wrap_iter(due.into_iter()) {
            // An earlier call may have been killed after it had shrunk the input.
            let kept = finding.folder.join(name.replacen("input", "original", 1));
            let file = if kept.exists() { kept.clone() } else { finding.folder.join(name) };
            let original =
                fs::read(&file).map_err(Failure::io(format!("read {}", file.display())))?;
            let (mut left, mut hangs) = (runs, (HANG_SECONDS / timeout.as_secs_f64()).ceil());
            let (signature, mut last, mut failure) = (finding.case.signature(), None, None);
            // It takes the others to make a minority.
            let asked = (finding.case.kind != Kind::Differ).then_some(&finding.case.targets[..]);
            let small = spec.shrink(&original, |input| {
                if left == 0 || hangs <= 0.0 {
                    return ControlFlow::Break(());
                }
                let mut trial = Trial::new(
                    finding.first.clone(),
                    input.to_vec(),
                    finding.label.clone(),
                    scorer.score(input).ok(),
                );
                if let Err(error) = panel.ask(&mut trial, asked) {
                    failure = Some(error);
                    return ControlFlow::Break(());
                }
                let hung =
                    trial.answers.iter().flatten().any(|answer| answer.verdict == Verdict::Hung);
                (left, hangs) = (left - 1, hangs - f64::from(hung));
                let same =
                    panel.cases(&trial).into_iter().find(|case| case.signature() == signature);
                let holds = same.is_some();
                last = same.map(|case| (case, trial)).or(last.take());
                ControlFlow::Continue(holds)
            });
            if let (Ok(_), Some((case, mut trial))) = (small, last) {
                if file != kept {
                    files::replace(&kept, original)?;
                }
                failure = failure.or_else(|| panel.ask(&mut trial, None).err());
                finding.case = case;
                finding.save(&trial, panel, &self.origin)?;
            }
            failure.map_or(Ok(()), Err)?;
            finding.shrunk = true;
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

    /// With `several` targets, it says whose each finding is.
    pub fn summarise(&self, several: bool) {
        for Finding { case: Case { kind, targets, message }, label, count, folder, .. } in
            self.list.iter().take(MOST_SHOWN)
        {
            let label = label
                .violates
                .as_ref()
                .map_or(label.stage.name().to_owned(), |names| format!("violates {names}"));
            let who = if several {
                format!(" of {}", specgen::printable(targets.join(", ").as_bytes()))
            } else {
                String::new()
            };
            let message: String =
                specgen::printable(message.as_bytes()).chars().take(200).collect();
            terminal::say(format!(
                "{}{who} ({label}), {count} of the inputs{}{message}",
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
