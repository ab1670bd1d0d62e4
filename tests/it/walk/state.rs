//! What one walk knows, how it spends its budget, and how it runs and records commands.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{
    agreement::CheckRun,
    child::Child,
    mischief::{Change, Kind, Mischief, Trouble, share_of},
};
use crate::support::{Json, Repo};

/// One seed's walk.
pub struct Walk {
    pub repo: Repo,
    pub rng: Rng,
    pub kind: Kind,
    /// The mischief that is still to come.
    pub budget: Vec<Mischief>,
    /// Once a delegation has ended with mischief left over, nobody lets an occasion pass.
    pub is_hurried: bool,
    /// Steps since the latest mischief or start.
    pub calm_steps: usize,
    /// The id of the latest delegation.
    pub delegation: String,
    pub requires_check: bool,
    pub children: Vec<Child>,
    /// The ruling that the owner makes in place of the next one that is proposed.
    pub owners_ruling: Option<String>,
    /// Only the first proposal after a change may be overruled, or the owner would break a loop in `next` by luck.
    pub may_overrule: bool,
    /// The session of the latest writer that passed, in any delegation.
    pub writers_session: Option<String>,
    pub check_runs: Vec<CheckRun>,
    /// The mischief, rulings, refusals and answers that have really occurred.
    pub met: BTreeSet<String>,
    pub transcript: Vec<String>,
    words: usize,
}

impl Walk {
    pub fn new(seed: u64) -> Self {
        let (kind, budget) = share_of(seed);
        Self {
            repo: Repo::new(),
            rng: Rng::with_seed(seed),
            transcript: vec![format!("# seed {seed}: {kind:?}, with {budget:?}")],
            kind,
            budget,
            is_hurried: false,
            calm_steps: 0,
            delegation: String::new(),
            requires_check: false,
            children: Vec::new(),
            owners_ruling: None,
            may_overrule: false,
            writers_session: None,
            check_runs: Vec::new(),
            met: BTreeSet::new(),
            words: 0,
        }
    }

    /// A name or a line of text that the walk has not used yet.
    pub fn fresh(&mut self, prefix: &str) -> String {
        self.words += 1;
        format!("{prefix}-{}", self.words)
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    pub fn meet(&mut self, what: impl ToString) {
        self.met.insert(what.to_string());
    }

    /// Whether the budget holds `mischief`, and this is the occasion for it.
    fn tempts(&mut self, mischief: Mischief) -> bool {
        self.budget.contains(&mischief) && (self.is_hurried || !self.one_in(4))
    }

    pub fn spend(&mut self, mischief: Mischief) {
        self.meet(mischief);
        if let Some(at) = self.budget.iter().position(|held| *held == mischief) {
            self.transcript.push(format!("# that was {mischief}"));
            self.budget.remove(at);
            self.calm_steps = 0;
        }
    }

    /// Whether this trouble happens now. If so, it is spent.
    pub fn happens(&mut self, trouble: Trouble) -> bool {
        let happens = self.tempts(Mischief::Trouble(trouble));
        if happens {
            self.spend(Mischief::Trouble(trouble));
        }
        happens
    }

    /// Whether to give cause for a ruling now. It is spent only when it is made.
    pub fn wants_ruling(&mut self, decision: &'static str) -> bool {
        self.tempts(Mischief::Ruling(decision))
    }

    /// Makes a change in `worktree`. It stays in the budget if git cannot make it there.
    pub fn make_change(&mut self, worktree: &Repo, change: Change, mischief: Mischief) {
        let word = self.fresh("stray");
        let script = change.script(&word, &mut self.rng);
        if self.try_sh(worktree, &script) {
            self.spend(mischief);
            self.may_overrule = true;
        }
    }

    /// Runs the program. It may refuse, but any other failure ends the walk.
    pub fn delta(&mut self, line: &str) -> Json {
        self.transcript.push(format!("git delta {line}"));
        let run = self.repo.delta(line);
        assert!(matches!(run.code, Some(0 | 1)) && !run.stderr.contains("panicked"), "a command failed: {run:?}");
        let reply = run.json();
        let mut words = line.split(' ');
        match (reply["error"].as_str(), words.next(), words.next()) {
            (Some(token), ..) => {
                self.transcript.push(format!("#   {token}: {}", reply["detail"]));
                self.meet(token);
            }
            (None, Some("rule"), Some(decision)) => {
                let made = Mischief::all().into_iter().find(|it| matches!(it, Mischief::Ruling(it) if *it == decision));
                self.spend(made.unwrap_or_else(|| panic!("the walk does not know `rule {decision}`")));
            }
            (None, Some("witness"), _) => self.check_runs.push(CheckRun::of(&reply)),
            _ => {}
        }
        reply
    }

    #[track_caller]
    pub fn ok(&mut self, line: &str) -> Json {
        let reply = self.delta(line);
        assert!(passed(&reply), "`{line}` was refused: {}", reply.0);
        reply
    }

    /// Whether the script succeeded.
    pub fn try_sh(&mut self, worktree: &Repo, script: &str) -> bool {
        let is_elsewhere = worktree.dir != self.repo.dir;
        self.transcript.push(if is_elsewhere { format!("(cd {:?}; {script})", worktree.dir) } else { script.into() });
        let run = worktree.try_sh(script);
        if run.code != Some(0) {
            self.transcript.push(format!("#   failed: {:?}", run.stderr));
        }
        run.code == Some(0)
    }

    #[track_caller]
    pub fn sh(&mut self, script: &str) {
        assert!(self.try_sh(&self.repo.clone(), script), "`{script}` failed");
    }

    pub fn write(&mut self, path: &str, text: &str) {
        self.transcript.push(format!("printf {text:?} > {path:?}"));
        self.repo.write(path, text);
    }
}

pub fn passed(reply: &Json) -> bool {
    reply["ok"] == true
}
