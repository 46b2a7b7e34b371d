//! The flags and the file that make up a policy.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use crate::input::{self, read_config};
use crate::policy::{Effect, Policy, choose};

#[derive(Args)]
pub struct ConfigFile {
    /// The configuration file
    #[arg(long, env = "ROLLOUT_GUARD_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Args)]
pub struct Settings {
    #[command(flatten)]
    file: ConfigFile,

    /// Effects that are no violation, separated by commas, or `none`. Overrides the file [default: superseded]
    #[arg(long, env = "ROLLOUT_GUARD_TOLERATE", value_name = "EFFECTS", value_parser = effects)]
    tolerate: Option<Effects>,
}

#[derive(Clone)]
struct Effects(Vec<Effect>);

fn effects(list: &str) -> Result<Effects, String> {
    if list.trim().eq_ignore_ascii_case("none") {
        return Ok(Effects(Vec::new()));
    }
    list.split(',')
        .map(|word| choose("effect", word))
        .collect::<Result<_, _>>()
        .map(Effects)
}

impl ConfigFile {
    pub fn policy(&self) -> Result<Policy> {
        match &self.config {
            Some(path) => Ok(read_config(path).with_context(|| input::name(path))?.into()),
            None => Ok(Policy::default()),
        }
    }
}

impl Settings {
    pub fn policy(&self) -> Result<Policy> {
        let mut policy = self.file.policy()?;
        if let Some(Effects(tolerate)) = &self.tolerate {
            policy.tolerate.clone_from(tolerate);
        }
        Ok(policy)
    }
}
