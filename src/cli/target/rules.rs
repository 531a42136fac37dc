//! Target files: from a program's exit status and messages to the stage that rejected an input.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use regex_lite::Regex;
use serde::{Deserialize, Deserializer};
use specgen::Stage;

use super::Verdict;
use crate::Failure;
use crate::digest::Digest;

const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/targets.rs"));
const FORMAT_VERSION: u32 = 1;

/// `docs/running.md` explains each field. The defaults are those of a bare command.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    version: Option<u32>,
    variables: BTreeMap<String, String>,
    pub steps: Vec<Vec<String>>,
    pub command: Vec<String>,
    pub version_command: Vec<String>,
    pub compare: Option<Compare>,
    sanitizer_rejects: bool,
    pub extension: Option<String>,
    pub scratch: bool,
    accept: Option<Vec<i32>>,
    reject: Option<Pattern>,
    crash: Option<Pattern>,
    message: Option<Pattern>,
    stages: Vec<StageRule>,
    /// Of what the user has written: a file's fields or a built-in target's name, and values for variables.
    #[serde(skip)]
    pub digest: Digest,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StageRule {
    stage: StageName,
    pattern: Option<Pattern>,
    status: Option<Vec<i32>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StageName {
    Lexical,
    Syntax,
    Semantic,
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compare {
    Stdout,
}

struct Pattern(Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Pattern, D::Error> {
        Regex::new(&String::deserialize(from)?)
            .map(Pattern)
            .map_err(|error| serde::de::Error::custom(format!("bad regex: {error}")))
    }
}

impl Pattern {
    fn first_line<'a>(&self, output: &'a str) -> Option<&'a str> {
        output.lines().find(|line| self.0.is_match(line))
    }
}

/// The word with values for its `{variable}`s. One that is a whole word may be any number of words.
fn fill(word: &str, variables: &BTreeMap<String, String>) -> Result<Vec<String>, String> {
    match word.strip_prefix('{').and_then(|rest| variables.get(rest.strip_suffix('}')?)) {
        Some(value) => shlex::split(value).ok_or(format!("the value of {word} has an open quote")),
        None => Ok(vec![variables.iter().fold(word.to_owned(), |word, (name, value)| {
            word.replace(&format!("{{{name}}}"), value)
        })]),
    }
}

impl Rules {
    /// What `--target` is given: a name or a path, and then `variable=value` words.
    pub fn load(given: &OsStr) -> Result<Rules, Failure> {
        let words = given
            .to_str()
            .filter(|text| text.contains('=') && !Path::new(text).exists())
            .and_then(shlex::split);
        let (path, values) = words
            .as_ref()
            .and_then(|words| words.split_first())
            .map_or((Path::new(given), &[][..]), |(path, values)| (Path::new(path), values));
        let mistake =
            |why: String| Failure::Message(format!("in the target {}: {why}", given.display()));
        let mut rules = Rules::read(path)?;
        let known =
            rules.variables.keys().map(|name| format!("{name}=")).collect::<Vec<_>>().join(", ");
        for word in values {
            let found = word
                .split_once('=')
                .and_then(|(name, value)| Some((rules.variables.get_mut(name)?, value)));
            let (variable, value) = found.ok_or_else(|| mistake(if known.is_empty() {
                format!("`{word}` sets a variable, and it has none")
            } else {
                format!("`{word}` sets none of its variables ({known}); a value with spaces needs quotes")
            }))?;
            *variable = value.to_owned();
            rules.digest = rules.digest.part(word);
        }
        for words in rules.steps.iter_mut().chain([&mut rules.command, &mut rules.version_command])
        {
            *words = words
                .iter()
                .map(|word| fill(word, &rules.variables))
                .collect::<Result<Vec<_>, _>>()
                .map_err(mistake)?
                .concat();
        }
        rules.scratch |= !rules.steps.is_empty();
        Ok(rules)
    }

    /// The built-in target of that name, or else the file at `path`.
    fn read(path: &Path) -> Result<Rules, Failure> {
        let names = || {
            BUILT_IN.iter().map(|file| {
                (file.0.trim_start_matches("targets/").trim_end_matches(".toml"), file.1)
            })
        };
        let built_in =
            names().find(|known| Path::new(known.0) == path).map(|known| known.1.to_owned());
        let is_built_in = built_in.is_some();
        // A file named `clang` is more likely the program than its target.
        let text = match built_in {
            Some(text) => text,
            None if path.exists() => specgen::read_text(path)?,
            None => {
                let known = names().map(|known| known.0).collect::<Vec<_>>().join(", ");
                return Err(Failure::Message(format!(
                    "there is no target file {}; the built-in targets are {known}",
                    path.display()
                )));
            }
        };
        let mistake = |why: &str| {
            Failure::Message(format!("in the target {}: {}", path.display(), why.trim_end()))
        };
        let table = text.parse::<toml::Table>().unwrap_or_default();
        let version = table.get("version").and_then(toml::Value::as_integer);
        if let Some(version) = version.filter(|&version| version > FORMAT_VERSION.into()) {
            return Err(mistake(&format!(
                "its format is version {version}, which needs a later specgen"
            )));
        }
        let mut rules: Rules =
            toml::from_str(&text).map_err(|error| mistake(&error.to_string()))?;
        rules.digest = Digest::default().part(match is_built_in {
            true => path.display().to_string(),
            false => serde_json::to_string(&table).unwrap_or(text),
        });
        match &rules {
            Rules { command, .. } if command.is_empty() => {
                Err(mistake("it needs a command, such as `command = [\"jq\", \".\", \"{}\"]`"))
            }
            Rules { extension: Some(extension), .. }
                if !extension.chars().all(|c| c.is_alphanumeric() || "._-+".contains(c)) =>
            {
                Err(mistake(
                    "`extension` is what follows the dot in a file's name, such as \"json\"",
                ))
            }
            Rules { version: Some(0), .. } => Err(mistake("versions count from 1")),
            _ => Ok(rules),
        }
    }

    /// The verdict and its message. There is no status if the time ran out.
    pub fn judge(&self, status: Option<ExitStatus>, output: &str) -> (Verdict, String) {
        let Some(status) = status else { return (Verdict::Hung, String::new()) };
        let line_of = |pattern: &Option<Pattern>| pattern.as_ref()?.first_line(output);
        let sanitizer = output
            .lines()
            .find(|line| line.starts_with("SUMMARY: ") && line.contains("Sanitizer: "));
        let report = output.lines().find(|line| line.contains(": runtime error: ")).or(sanitizer);
        if let Some(report) = report.filter(|_| self.sanitizer_rejects) {
            return (Verdict::Rejected(Some(Stage::Semantic)), report.to_owned());
        }
        let signal = status.signal().map(|signal| {
            signal_hook::low_level::signal_name(signal)
                .map_or(format!("signal {signal}"), String::from)
        });
        if let Some(message) = sanitizer
            .or(line_of(&self.crash).map(|line| line_of(&self.message).unwrap_or(line)))
            .map(String::from)
            .or(signal)
        {
            return (Verdict::Crashed, message);
        }
        let (code, rejection) = (status.code().unwrap_or_default(), line_of(&self.reject));
        if rejection.is_none()
            && self.accept.as_ref().map_or(code == 0, |accept| accept.contains(&code))
        {
            return (Verdict::Accepted, String::new());
        }
        let named = line_of(&self.message);
        let fits = |rule: &&StageRule| {
            rule.status.as_ref().is_none_or(|status| status.contains(&code))
                && rule
                    .pattern
                    .as_ref()
                    .is_none_or(|pattern| pattern.first_line(named.unwrap_or(output)).is_some())
        };
        let rule = self.stages.iter().find(fits);
        let stages = [Some(Stage::Lexical), Some(Stage::Syntax), Some(Stage::Semantic), None];
        let captured = self
            .message
            .as_ref()
            .zip(named)
            .and_then(|(pattern, line)| Some(pattern.0.captures(line)?.get(1)?.as_str()));
        let guess = || {
            output
                .lines()
                .find(|line| line.to_lowercase().contains("error"))
                .or(output.lines().rfind(|line| !line.trim().is_empty()))
        };
        let message = captured
            .or(named)
            .or(rule.and_then(|rule| line_of(&rule.pattern)))
            .or(rejection)
            .or_else(guess);
        (
            Verdict::Rejected(rule.and_then(|rule| stages[rule.stage as usize])),
            message.map_or(format!("exit status {code}"), |line| line.trim().to_owned()),
        )
    }
}
