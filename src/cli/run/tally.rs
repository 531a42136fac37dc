//! The figures of a run, and their report.

use serde_json::json;
use specgen::{Generator, Spec, Stage, Summary};

use super::campaign::Counts;
use super::{Panel, ResultFlags, Trial};
use crate::findings::{Findings, Kind};
use crate::target::{Edges, Verdict};
use crate::{Failure, output, report, terminal};

pub struct Tally<'s, 't> {
    pub spec: &'s Spec,
    pub panel: Panel<'t>,
    /// One for each target.
    pub set_ups: Vec<SetUp>,
    pub counts: Counts,
    /// The files that could not be read or scored.
    pub skipped: u64,
    pub summary: Summary<'s>,
    pub edges: Option<Edges>,
    pub findings: Findings,
}

#[derive(Clone)]
pub enum SetUp {
    Untried,
    /// It has accepted nothing so far, and rejected the first input with this message.
    Suspect(String),
    Sound,
}

const STAGES: [&str; 5] = ["lexical", "syntax", "semantic", "other", "valid"];

impl Tally<'_, '_> {
    pub fn inputs(&self) -> u64 {
        self.counts.verdicts.values().sum()
    }

    fn count(&self, verdict: &str) -> u64 {
        self.counts.verdicts.get(verdict).copied().unwrap_or(0)
    }

    /// Fails if a target that has accepted nothing so far accepts nothing at all.
    pub fn check_set_ups(&mut self) -> Result<(), Failure> {
        for (at, set_up) in self.set_ups.iter_mut().enumerate() {
            if let SetUp::Suspect(message) = set_up {
                self.panel.check_set_up(at, message, self.spec)?;
                *set_up = SetUp::Sound;
            }
        }
        Ok(())
    }

    /// The figures that change while it runs.
    pub fn live(&self) -> String {
        format!(
            "{} inputs, {} findings, {} crashes, {} timeouts",
            self.inputs(),
            self.findings.list.len(),
            self.count("crash"),
            self.count("timeout")
        )
    }

    pub fn add(&mut self, trial: &Trial, jsonl: bool) -> Result<(), Failure> {
        let answers: Vec<_> = trial.answers.iter().flatten().collect();
        for (at, answer) in answers.iter().enumerate() {
            match answer.verdict {
                Verdict::Accepted => self.set_ups[at] = SetUp::Sound,
                Verdict::Rejected(_) if matches!(self.set_ups[at], SetUp::Untried) => {
                    self.set_ups[at] = SetUp::Suspect(answer.message.clone())
                }
                _ => {}
            }
        }
        if trial.label.stage == Stage::Valid {
            self.check_set_ups()?;
        }
        let Trial { name, bytes, label, score, .. } = trial;
        score.iter().for_each(|score| self.summary.add("the spec", name, bytes, score));
        for (target, answer) in self.panel.said(trial) {
            let stage = match answer.verdict {
                Verdict::Accepted => Some(Stage::Valid),
                Verdict::Rejected(stage) => stage,
                Verdict::Crashed | Verdict::Hung => None,
            };
            self.summary.add_verdict(target.name(), stage);
        }
        let (first, cases) = (answers[0], self.panel.cases(trial));
        *self.counts.verdicts.entry(first.verdict.name().to_owned()).or_default() += 1;
        self.counts.disagreements +=
            u64::from(cases.iter().any(|case| !matches!(case.kind, Kind::Crash | Kind::Hang)));
        let depth = self
            .edges
            .as_mut()
            .zip(first.edges.as_ref())
            .map(|(edges, executed)| edges.add(executed));
        let finding = cases.first().map(|case| case.kind);
        cases.into_iter().try_for_each(|case| self.findings.add(case, trial, &self.panel))?;
        if jsonl {
            let mut record = json!({
                "input": name, "stage": label.stage, "violates": label.violates,
                "verdict": first.verdict.name(), "message": first.message, "finding": finding, "edges": depth,
            });
            if answers.len() > 1 {
                let said = self.panel.said(trial).into_iter();
                record["targets"] = said.map(|(target, answer)| json!({"target": target.name(), "verdict": answer.verdict.name(), "message": answer.message})).collect();
            }
            terminal::print(&format!("{record}\n"))?;
        }
        Ok(())
    }

    pub fn publish(
        &self,
        flags: &ResultFlags,
        seed: u64,
        generator: Option<&Generator<'_>>,
    ) -> Result<(), Failure> {
        let (crashes, timeouts, duplicates) =
            (self.count("crash"), self.count("timeout"), self.summary.duplicates());
        let verdicts = STAGES
            .into_iter()
            .chain(["crash", "timeout"].into_iter().filter(|verdict| self.count(verdict) > 0));
        let shares: Vec<String> = verdicts
            .map(|verdict| {
                format!(
                    "{:.1}% {verdict}",
                    100.0 * self.count(verdict) as f64 / self.inputs().max(1) as f64
                )
            })
            .collect();
        self.findings.summarise(self.panel.targets.len() > 1);
        if self.inputs() > 0 {
            terminal::say(format!(
                "{} inputs, by {}: {}",
                self.inputs(),
                specgen::printable(self.panel.targets[0].name().as_bytes()),
                shares.join(", ")
            ));
            terminal::say(format!(
                "disagreements: {}, crashes: {crashes}, timeouts: {timeouts}, duplicates: {duplicates}",
                self.counts.disagreements
            ));
            self.edges.iter().for_each(terminal::say);
        }
        let mut report = output::provenance(seed);
        report["inputs"] = json!(self.inputs());
        report["stages"] = STAGES.iter().map(|&stage| (stage, self.count(stage))).collect();
        (report["crashes"], report["timeouts"], report["duplicates"]) =
            (json!(crashes), json!(timeouts), json!(duplicates));
        report["disagreements"] = json!(self.counts.disagreements);
        report["edges"] = json!(self.edges.as_ref().map(Edges::json));
        report["findings"] = self.findings.json();
        report["goals"] = json!(generator.map_or(&[][..], Generator::goals));
        flags.report.iter().try_for_each(|path| report::write(path, format!("{report:#}\n")))?;
        flags
            .html
            .iter()
            .try_for_each(|path| report::write(path, output::page(&self.summary, Some(seed))))
    }
}
