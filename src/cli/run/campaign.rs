//! What a campaign keeps in its folder, so that it can go on after a stop.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::findings::Finding;
use crate::{Failure, files};

const FILE: &str = "campaign.json";
const FORMAT_VERSION: u32 = 1;

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Counts {
    /// By the first target's verdict.
    pub verdicts: BTreeMap<String, u64>,
    pub disagreements: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Campaign {
    version: u32,
    pub seed: u64,
    /// What decides the inputs and their answers, besides the seed.
    plan: String,
    #[serde(flatten)]
    pub counts: Counts,
    pub findings: Vec<Finding>,
}

impl Campaign {
    /// The one in `folder`, or a new one. `seed` is the user's; without it, a new campaign takes `any_seed`.
    pub fn open(
        folder: &Path,
        force: bool,
        plan: String,
        seed: Option<u64>,
        any_seed: u64,
    ) -> Result<Campaign, Failure> {
        let path = folder.join(FILE);
        if !path.exists() {
            files::make_folder(folder, force)?;
            return Ok(Campaign {
                version: FORMAT_VERSION,
                seed: seed.unwrap_or(any_seed),
                plan,
                counts: Counts::default(),
                findings: Vec::new(),
            });
        }
        let refuse =
            |why: String| Failure::Message(format!("cannot go on with {}: {why}", path.display()));
        let campaign: Campaign = serde_json::from_str(&specgen::read_text(&path)?)
            .map_err(|error| refuse(error.to_string()))?;
        if campaign.version > FORMAT_VERSION {
            Err(refuse(format!(
                "its format is version {}, which needs a later specgen",
                campaign.version
            )))
        } else if campaign.plan != plan || seed.is_some_and(|seed| seed != campaign.seed) {
            Err(refuse(format!(
                "it is a campaign of {}, with seed {}; name another folder",
                campaign.plan, campaign.seed
            )))
        } else {
            Ok(campaign)
        }
    }

    /// A stop in the middle leaves the file as it was.
    pub fn save(&self, folder: &Path) -> Result<(), Failure> {
        let (draft, path) = (folder.join(format!(".{FILE}")), folder.join(FILE));
        files::write(&draft, format!("{:#}\n", serde_json::json!(self)))?;
        fs::rename(draft, &path).map_err(Failure::io(format!("write {}", path.display())))
    }
}
