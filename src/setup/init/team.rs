//! Sharing the record with a team: the remote, and a CI job that verifies each request.

use serde::Serialize;

use super::State;
use crate::{
    base::Result,
    git::Repo,
    ledger::{Remote, SharedRefs},
    policy,
    setup::{
        ci::{Forge, Job, Source},
        host::ProjectFile,
    },
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Share the record through this remote, so that leases exclude other clones
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// The ledger's name there, for a host that takes only branches [default: refs/delta/ledger]
    #[arg(long, value_name = "REF")]
    remote_ref: Option<String>,
    /// A CI job that runs `verify --require-review` on each request
    #[arg(long, value_name = "FORGE")]
    ci: Option<Forge>,
    /// The repository and full commit id that the job builds this program from [default: as before, or the forge's variables]
    #[arg(long, value_name = "URL#COMMIT", requires = "ci")]
    ci_source: Option<Source>,
}

/// One key of git's configuration.
#[derive(Serialize)]
pub struct Setting {
    pub key: &'static str,
    pub value: String,
    pub state: State,
}

impl Options {
    pub fn is_empty(&self) -> bool {
        self.remote.is_none() && self.remote_ref.is_none() && self.ci.is_none()
    }

    fn refs(&self, repo: &Repo) -> Result<SharedRefs> {
        self.remote_ref.clone().map_or_else(|| SharedRefs::configured(repo), SharedRefs::named)
    }

    /// What neither a flag nor a setting names stays as the installed job has it.
    pub fn job(&self, repo: &Repo) -> Result<Option<Job>> {
        let Some(forge) = self.ci else { return Ok(None) };
        let mut job = Job::found_in(repo.root()?, forge)?;
        job.source = self.ci_source.clone().or(job.source);
        if self.remote_ref.is_some() || policy::remote_ref(repo)?.is_some() {
            job.refs = self.refs(repo)?;
        }
        Ok(Some(job))
    }

    /// The jobs to remove: the one that is named, or with `is_all` each that is there.
    pub fn leaving_jobs(&self, repo: &Repo, is_all: bool) -> Result<Vec<ProjectFile>> {
        let Ok(root) = repo.root() else { return Ok(Vec::new()) };
        let mut files = Vec::new();
        for forge in Forge::ALL {
            if (is_all || self.ci == Some(forge)) && root.join(forge.path()).exists() {
                files.push(Job::found_in(root, forge)?.file());
            }
        }
        Ok(files)
    }

    /// What `init` would set. It asks the remote nothing.
    pub fn settings(&self, repo: &Repo) -> Result<Vec<Setting>> {
        if let Some(name) = &self.remote_ref {
            SharedRefs::named(name.clone())?;
        }
        if let Some(name) = &self.remote {
            Remote::named(repo, name.clone(), self.refs(repo)?)?;
        }
        let mut settings = Vec::new();
        for (key, value) in self.given() {
            let Some(value) = value.clone() else { continue };
            let state = if repo.setting(key).as_ref() == Some(&value) { State::Unchanged } else { State::Installed };
            settings.push(Setting { key, value, state });
        }
        Ok(settings)
    }

    pub fn leaving_settings(&self, repo: &Repo, is_all: bool) -> Vec<Setting> {
        let leaving =
            self.given().into_iter().filter(|(key, value)| (is_all || value.is_some()) && !repo.is_set_globally(key));
        leaving.filter_map(|(key, _)| Some(Setting { key, value: repo.setting(key)?, state: State::Removed })).collect()
    }

    fn given(&self) -> [(&'static str, &Option<String>); 2] {
        [(policy::REMOTE, &self.remote), (policy::REMOTE_REF, &self.remote_ref)]
    }

    /// What is left for the user to do.
    pub fn advice(&self) -> Option<&'static str> {
        let sync =
            "`git delta sync` publishes the record, briefs and reports included, to all who can read that remote.";
        self.remote.is_some().then_some(sync)
    }
}

pub fn apply(repo: &Repo, settings: &[Setting], is_dry: bool) -> Result<()> {
    for Setting { key, value, state } in settings {
        if !is_dry && *state != State::Unchanged {
            repo.configure(key, (*state == State::Installed).then_some(value))?;
        }
    }
    Ok(())
}
