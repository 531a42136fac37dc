//! What decides a campaign's inputs and their answers, besides the seed.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use specgen::{Options, Spec};

use crate::digest::Digest;
use crate::generate::Common;
use crate::target::Target;

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// The names of the spec, the mode and the targets.
    #[serde(rename = "plan")]
    pub title: String,
    /// Each setting that is not at its default, and a digest of each text or file.
    #[serde(default)]
    settings: BTreeMap<String, String>,
}

impl Plan {
    pub fn new(common: &Common, spec: &Spec, options: &Options, targets: &[Target]) -> Plan {
        let names: Vec<&str> = targets.iter().map(Target::name).collect();
        let title = format!(
            "{} in {:?} mode, shard {}/{}, on {}",
            common.spec.file_name().unwrap_or_default().display(),
            options.mode,
            options.shard.0,
            options.shard.1,
            names.join(", ")
        );
        let from = |folder: &Path| {
            let mut files = Vec::new();
            crate::files::list(folder, &mut files, &mut drop);
            files.iter().fold(Digest::default(), |digest, file| digest.file(file)).to_string()
        };
        let level = Some(options.level).filter(|level| *level != Default::default());
        let settings = [
            ("the spec", Some(spec.tokens().fold(Digest::default(), Digest::part).to_string())),
            ("--size", options.size.map(|size| size.to_string())),
            ("--alphabet", options.alphabet.clone()),
            ("--level", level.map(|level| format!("{level:?}"))),
            ("--side", options.side.map(|side| format!("{side:?}"))),
            ("--only", (!options.only.is_empty()).then(|| options.only.join(", "))),
            ("--max-repeat", options.max_repeat.map(|most| most.to_string())),
            ("--from", common.from.as_deref().map(from)),
            ("--timeout", Some(targets[0].timeout.as_secs_f64().to_string())),
        ];
        let settings = settings.into_iter().chain(common.flags.settings());
        let mut settings: BTreeMap<String, String> =
            settings.filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
        for (number, target) in (1..).zip(targets) {
            settings.insert(format!("the command of target {number}"), target.digest.to_string());
            settings.insert(format!("the program of target {number}"), target.code().to_string());
        }
        Plan { title, settings }
    }

    /// The settings of a stored plan that are others in `new`. One that records none agrees with any.
    pub fn changes<'a>(&'a self, new: &'a Plan) -> Vec<&'a str> {
        let names = self.settings.keys().chain(new.settings.keys()).map(String::as_str);
        let differs = |name: &&str| {
            !self.settings.is_empty() && self.settings.get(*name) != new.settings.get(*name)
        };
        Vec::from_iter(names.filter(differs).collect::<std::collections::BTreeSet<_>>())
    }
}
