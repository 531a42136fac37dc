//! `specgen score`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::Args;
use specgen::{Error, Scorer, Stage};

use crate::args::{self, SpecFlags, one_of};
use crate::{Failure, Outcome, files, output, parallel, report, terminal};

/// Judge inputs: their stage, their violations, and how close they are to a boundary
#[derive(Args)]
#[command(after_help = "\
Examples:
  specgen score input.c --spec c.spec
  specgen score macros.c --spec c.spec --preprocess 'cc -E -P {}'
  specgen score corpus/ --spec xml.spec --html report.html")]
pub struct Score {
    /// Files, folders, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// A spec file, or the name of a built-in spec
    #[arg(long)]
    spec: PathBuf,
    /// How to print scores
    #[arg(long = "format", value_name = "FORMAT", default_value = "text", value_parser = one_of(&[("text", false), ("jsonl", true)]), action = clap::ArgAction::Set)]
    jsonl: bool,
    /// Write the summary to this file, as a page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Score what this command prints for each file; {} stands for the file, which is otherwise its standard input
    #[arg(long, value_name = "COMMAND")]
    preprocess: Option<String>,
    /// The count that stands in for the maximum of a repetition that has none [default: 1000]
    #[arg(long, value_name = "N")]
    max_repeat: Option<u64>,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    #[command(flatten)]
    flags: SpecFlags,
}

/// One input's score, and what is to be printed for it.
struct Scored {
    input: Vec<u8>,
    score: specgen::Score,
    text: String,
}

impl Score {
    pub fn run(self) -> Outcome {
        let spec = self.flags.load(&self.spec)?;
        self.html.as_deref().map(report::check).transpose()?;
        let (mut files, mut groups, mut unread) = (Vec::new(), Vec::new(), 0);
        for input in &self.inputs {
            files::list(input, &mut files, &mut |message| {
                terminal::say(message);
                unread += 1;
            });
            groups.push((
                files.len(),
                if input.is_dir() { input.to_string_lossy() } else { "single files".into() },
            ));
        }
        let summarised = self.html.is_some() || self.inputs.iter().any(|input| input.is_dir());
        let scorer = || {
            let scorer = self.max_repeat.into_iter().fold(spec.scorer(), Scorer::max_repeat);
            if summarised { scorer.for_summary() } else { scorer }
        };
        let (jobs, bar) =
            (args::jobs(self.jobs).min(files.len()), terminal::progress(files.len() as u64, true));
        let (mut summary, mut all_valid) = (summarised.then(|| scorer().summary()), true);
        let mut out = std::io::stdout().lock();
        let room = crate::room::Room::default();
        let work = |state: &mut _, index: usize| {
            let score =
                |input: &[u8]| room.with(input.len(), state, scorer, |scorer| scorer.score(input));
            (index, self.one(score, &files[index], files.len() == 1))
        };
        parallel::in_order(
            0..files.len(),
            parallel::Pool { jobs, backlog: 8 * jobs },
            scorer,
            work,
            |(index, result)| {
                bar.inc(1);
                match result {
                    Ok(Scored { input, score, text }) => {
                        all_valid &= score.stage == Stage::Valid;
                        let group = &groups[groups.partition_point(|group| group.0 <= index)].1;
                        summary.iter_mut().for_each(|summary| {
                            summary.add(group, &files[index].to_string_lossy(), &input, &score)
                        });
                        out.write_all(text.as_bytes()).map_err(Failure::io("write the output"))
                    }
                    Err(message) => {
                        bar.suspend(|| {
                            terminal::say(format!(
                                "error: {}",
                                specgen::printable(message.as_bytes())
                            ))
                        });
                        unread += 1;
                        Ok(())
                    }
                }
            },
        )?;
        drop(bar);
        if let Some(summary) = summary.filter(|_| !files.is_empty()) {
            terminal::say(summary.to_string().trim_end());
            self.html
                .iter()
                .try_for_each(|path| report::write(path, output::page(&summary, None)))?;
        }
        match unread {
            0 if files.is_empty() => {
                Err(Failure::Message("there are no files to score".to_owned()))
            }
            0 => Ok(all_valid),
            _ => Err(Failure::Message(format!("{unread} of the inputs could not be scored"))),
        }
    }

    fn one(
        &self,
        score: impl FnOnce(&[u8]) -> Result<specgen::Score, Error>,
        file: &Path,
        in_detail: bool,
    ) -> Result<Scored, String> {
        #[derive(serde::Serialize)]
        struct Record<'a> {
            file: &'a str,
            #[serde(flatten)]
            score: &'a specgen::Score,
        }
        let name = file.to_string_lossy();
        let input = self.read(file).map_err(|why| format!("cannot read {name}: {why}"))?;
        let score = score(&input)
            .map_err(|why| format!("cannot score {name}, so its verdict is undecided: {why}"))?;
        let text = if self.jsonl {
            serde_json::to_string(&Record { file: &name, score: &score })
                .map_err(|error| error.to_string())?
                + "\n"
        } else {
            score.render(&name, &input, terminal::color(&std::io::stdout()))
                + &if in_detail { score.details() } else { String::new() }
        };
        Ok(Scored { input, score, text })
    }

    fn read(&self, file: &Path) -> std::io::Result<Vec<u8>> {
        let Some(command) = &self.preprocess else { return self.flags.read(file) };
        let failure = std::io::Error::other::<String>;
        let words = shlex::split(command)
            .filter(|words| !words.is_empty())
            .ok_or_else(|| failure("--preprocess is empty, or has an unclosed quote".to_owned()))?;
        let arguments = words[1..].iter().map(|word| {
            if word == "{}" {
                file.into()
            } else {
                std::ffi::OsString::from(word.replace("{}", &file.to_string_lossy()))
            }
        });
        let source = if file == Path::new("-") {
            Stdio::inherit()
        } else {
            std::fs::File::open(file)?.into()
        };
        let child =
            Command::new(&words[0]).args(arguments).stdin(source).stdout(Stdio::piped()).spawn();
        let mut child =
            child.map_err(|error| failure(format!("cannot run `{}`: {error}", words[0])))?;
        let bytes =
            child.stdout.take().map_or(Ok(Vec::new()), |output| self.flags.read_from(output));
        match child.wait()? {
            status if status.success() => bytes,
            status => Err(failure(format!("`{}` failed with {status}", words[0]))),
        }
    }
}
