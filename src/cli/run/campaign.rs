//! What a campaign keeps in its folder, so that it can go on after a stop.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::findings::Finding;
use crate::{Failure, files};

pub const FILE: &str = "campaign.json";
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
    #[serde(flatten)]
    plan: Plan,
    #[serde(flatten)]
    pub counts: Counts,
    pub findings: Vec<Finding>,
    /// The folder, which no other call may go on with meanwhile.
    #[serde(skip)]
    _lock: Option<fs::File>,
}

impl Campaign {
    /// The one in `folder`, or a new one. `seed` is the user's; without it, a new campaign takes `any_seed`.
    pub fn open(
        folder: &Path,
        force: bool,
        plan: Plan,
        seed: Option<u64>,
        any_seed: u64,
    ) -> Result<Campaign, Failure> {
        let path = folder.join(FILE);
        let refuse =
            |why: String| Failure::Message(format!("cannot go on with {}: {why}", path.display()));
        // A kill may have left the first draft, and nothing else.
        files::make_folder(folder, force || path.exists() || files::draft_of(&path).exists())?;
        let lock = fs::File::open(folder).ok();
        if let Some(Err(fs::TryLockError::WouldBlock)) = lock.as_ref().map(fs::File::try_lock) {
            return Err(refuse("another call is running it".to_owned()));
        }
        if !path.exists() {
            return Ok(Campaign {
                version: FORMAT_VERSION,
                seed: seed.unwrap_or(any_seed),
                plan,
                counts: Counts::default(),
                findings: Vec::new(),
                _lock: lock,
            });
        }
        let campaign: Campaign = serde_json::from_str(&specgen::read_text(&path)?)
            .map_err(|error| refuse(error.to_string()))?;
        if campaign.version > FORMAT_VERSION {
            Err(refuse(format!(
                "its format is version {}, which needs a later specgen",
                campaign.version
            )))
        } else if campaign.plan.title != plan.title
            || seed.is_some_and(|seed| seed != campaign.seed)
        {
            Err(refuse(format!(
                "it is a campaign of {}, with seed {}; name another folder",
                campaign.plan.title, campaign.seed
            )))
        } else if let changes @ [_, ..] = &campaign.plan.changes(&plan)[..] {
            Err(refuse(format!(
                "it was started with another {}; name another folder",
                changes
                    .iter()
                    .map(|name| name.trim_start_matches("the "))
                    .collect::<Vec<_>>()
                    .join(", ")
            )))
        } else {
            Ok(Campaign { plan, _lock: lock, ..campaign })
        }
    }

    pub fn save(&self, folder: &Path) -> Result<(), Failure> {
        files::replace(&folder.join(FILE), format!("{:#}\n", serde_json::json!(self)))
    }
}
