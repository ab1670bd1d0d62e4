//! Sharing the record with a team: the remote, and a CI job that verifies each request.

use serde::Serialize;

use super::State;
use crate::{
    base::{Result, text},
    git::Repo,
    ledger::{Remote, SharedRefs},
    policy,
    setup::host::ProjectFile,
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
    pub ci: Option<Forge>,
}

/// Where the CI job runs.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Forge {
    Github,
    Gitlab,
}

/// One key of git's configuration.
#[derive(Serialize)]
pub struct Setting {
    pub key: &'static str,
    pub value: String,
    pub state: State,
}

impl Forge {
    fn job(self, refs: &SharedRefs) -> ProjectFile {
        let (path, template) = match self {
            Self::Github => (".github/workflows/git-delta.yml", include_str!("../../../hooks/ci/github.yml")),
            Self::Gitlab => (".gitlab/git-delta.yml", include_str!("../../../hooks/ci/gitlab.yml")),
        };
        // A runner may keep its clone from one job to the next.
        let refspecs = text::shell_words(&refs.refspecs().map(|refspec| format!("+{refspec}")));
        let body = template.replace("@VERSION@", env!("CARGO_PKG_VERSION")).replace("@REFSPECS@", &refspecs);
        ProjectFile::whole(path.into(), &body)
    }
}

impl Options {
    pub fn is_empty(&self) -> bool {
        self.remote.is_none() && self.remote_ref.is_none() && self.ci.is_none()
    }

    fn refs(&self, repo: &Repo) -> Result<SharedRefs> {
        self.remote_ref.clone().map_or_else(|| SharedRefs::configured(repo), SharedRefs::named)
    }

    pub fn jobs(&self, repo: &Repo) -> Result<Vec<ProjectFile>> {
        self.ci.iter().map(|forge| Ok(forge.job(&self.refs(repo)?))).collect()
    }

    /// The jobs to remove: the one that is named, or with `is_all` each that is there.
    pub fn leaving_jobs(&self, repo: &Repo, is_all: bool) -> Result<Vec<ProjectFile>> {
        let refs = SharedRefs::named(crate::ledger::LEDGER_REF.into())?;
        let forges = [Forge::Github, Forge::Gitlab].into_iter().filter(|forge| is_all || self.ci == Some(*forge));
        let is_there = |job: &ProjectFile| repo.root().is_ok_and(|root| root.join(&job.path).exists());
        Ok(forges.map(|forge| forge.job(&refs)).filter(is_there).collect())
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
    pub fn advice(&self) -> Vec<&'static str> {
        let remote =
            "`git delta sync` publishes the record, briefs and reports included, to all who can read that remote.";
        let job = self.ci.map(|forge| match forge {
            Forge::Github => "Commit the job, and make `verify` a required status check.",
            Forge::Gitlab => "Add `include: {local: .gitlab/git-delta.yml}` to .gitlab-ci.yml, and commit both.",
        });
        self.remote.iter().map(|_| remote).chain(job).collect()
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
