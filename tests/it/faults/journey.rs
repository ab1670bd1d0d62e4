//! One pass through every writing command, and what must hold wherever one of them is cut off.

use std::process::Command;

use crate::support::{
    EVIDENCE, PROGRAM, Repo, Run,
    crews::envelope,
    evaluation,
    plans::{POLICY, plan, review, work},
};

/// What the roles and the user do first, then the command, then its exit status.
pub type Step = (&'static str, &'static str, i32);

const BUILD: &str = "git add src && git commit -qm work src";
const WRECK: &str = "echo mine >> README.md; git rm -q src/lib.txt; git commit -qnm wreck src/lib.txt; rm notes.txt
    echo '!.env' > .gitignore; mkdir new; echo stray > new/file; git switch -qc elsewhere";

/// Reports are handed in from outside the worktree, so that no step needs the output of an earlier one.
pub const STEPS: &[Step] = &[
    ("echo mine > notes.txt; echo secret > .env; echo draft >> docs/guide.md", "init", 0),
    ("", "prepare US-7 --profile verified", 0),
    ("", "dispatch", 0),
    ("", "lost --cause spawn-failed", 0),
    ("", "rule retry --reason again", 0),
    ("", "dispatch", 0),
    ("", "attest --session builder", 0),
    ("echo 'fn search()' > src/search.txt", "witness -- true", 0),
    (BUILD, "validate --report ../evidence.md", 0),
    ("", "dispatch", 0),
    (WRECK, "validate --session vandal --report ../evaluation.md", 1),
    ("", "rule revert --reason undo", 0),
    ("", "dispatch", 0),
    ("", "validate --session evaluator --report ../evaluation.md", 0),
    ("", "conclude --delivery-disposition owner_continue", 0),
    ("git commit -q --amend --only -m reworded", "verify main..HEAD --annotate", 0),
    ("git update-ref -d refs/notes/delta", "fsck --repair", 0),
    ("", "plan start ../plan.md --policy ../policy.json", 0),
    ("", "rule proceed --by owner --reason fine", 0),
    ("", "dispatch", 0),
    ("echo part >> src/lib.txt; git commit -qm part src", "validate --session one --report ../work.md", 0),
    ("", "dispatch", 0),
    ("", "validate --session two --report ../review.md", 0),
    ("echo owner >> README.md", "dispatch", 1),
    ("", "rule accept --by owner --reason mine", 0),
    ("", "recover --delegation ID --confirm ID --reason dead", 0),
    ("", "crew open perf --goal faster", 0),
    ("", "crew task add profile --title Profile", 0),
    ("", "crew spawn scout --role explorer --task profile --brief-file ../brief.md --report-file ../scout-1.md", 0),
    ("", "crew correct scout --correct-file ../brief.md --report-file ../scout-2.md", 0),
    ("cp ../result.md ../scout-2.md", "crew collect scout", 0),
    ("", "crew next scout --brief-file ../brief.md --report-file ../scout-3.md", 0),
    ("", "crew decide Cache --rationale hot", 0),
    ("", "crew dismiss scout", 0),
    ("", "crew close", 0),
    ("", "prepare US-8 --worktree", 0),
    ("", "init --remote origin", 0),
    ("cd ../other && git delta prepare US-9", "sync", 0),
    ("", "prepare US-10", 0),
    ("", "uninstall", 0),
];

/// All that a step must lead to, however often it was cut off on the way.
#[derive(PartialEq, Debug, Clone)]
pub struct Outcome {
    pub events: usize,
    next: String,
    worktree: String,
}

pub struct Traveller(pub Repo);

/// The moment before a step's command.
pub struct Before {
    pub line: String,
    tip: String,
    events: usize,
}

impl Traveller {
    pub fn new() -> Self {
        let repo = Repo::new();
        repo.teammate("other");
        repo.write("../evidence.md", EVIDENCE);
        repo.write("../evaluation.md", evaluation("merge"));
        repo.write("../plan.md", plan(2));
        repo.write("../policy.json", POLICY);
        repo.write("../work.md", work("DONE", "none"));
        repo.write("../review.md", review(&["Important"], ""));
        repo.write("../brief.md", "Look into it.\n");
        repo.write("../result.md", envelope("done", ""));
        Self(repo)
    }

    pub fn approach(&self, (setup, line, _): &Step) -> Before {
        self.0.sh(setup);
        let line = match line.contains("ID") {
            true => line.replace("ID", self.0.ok("next").text("delegationId")),
            false => (*line).into(),
        };
        Before { line, tip: self.0.ledger(), events: self.events() }
    }

    /// `wrapper` is a command line that runs ours.
    pub fn command(&self, wrapper: &[&str], before: &Before) -> Command {
        let words = shlex::split(&before.line).unwrap();
        let words =
            Vec::from_iter(wrapper.iter().copied().chain([PROGRAM, "--json"]).chain(words.iter().map(|it| &**it)));
        let mut command = self.0.command(words[0]);
        command.args(&words[1..]);
        command
    }

    /// A start that only the remote had taken is ended by its repeat. Its events do not count.
    fn events(&self) -> usize {
        let format = "%(trailers:key=Delta-Delegation,valueonly,separator=) %s";
        let log = self.0.try_sh(&format!("git log --no-merges --format='{format}' refs/delta/ledger")).stdout;
        let events = Vec::from_iter(log.lines().map(|line| line.split_once(' ').unwrap()));
        let cut_short =
            Vec::from_iter(events.iter().filter(|(_, subject)| subject.contains("its start was cut short")));
        events.iter().filter(|(id, _)| cut_short.iter().all(|(ended, _)| ended != id)).count()
    }

    pub fn outcome(&self) -> Outcome {
        let worktree = "git rev-parse HEAD^{tree}; git branch --show-current; git status --porcelain -uall; git diff
            cat .env notes.txt 2>&1 || true; git config delta.remote || true; cksum .git/hooks/pre-push 2>&1 || true";
        Outcome { events: self.events(), next: self.0.next_action(), worktree: self.0.sh(worktree) }
    }

    /// Checks a repository in which the command was cut off. Returns whether its events are there.
    #[track_caller]
    pub fn inspect(&self, before: &Before, wanted: &Outcome, cause: &str) -> bool {
        let (repo, line) = (&self.0, &before.line);
        // The lock is free once git's own sheltered children have finished.
        repo.sh("[ ! -e .git/delta/lock ] || flock .git/delta/lock true
            while pgrep -f \"^git .*$PWD/\" > /dev/null; do sleep 0.01; done");
        let events = self.events();
        assert!([before.events, wanted.events].contains(&events), "`{line}` left {events} events after {cause}");
        repo.sh(&format!(
            "# `{line}` after {cause}
            for tip in {}; do git merge-base --is-ancestor $tip refs/delta/ledger; done
            git fsck --no-dangling --no-progress; git-delta-team fsck; git status --porcelain
            ! find .git -maxdepth 4 -name '*.lock' | grep -v -e refs/delta -e refs/notes/delta -e .git/worktrees",
            before.tip.trim()
        ));
        events > before.events
    }

    /// Repeats the command unless it has landed, as a supervisor would, and with no clean-up.
    #[track_caller]
    pub fn carry_on(&self, before: &Before, has_landed: bool, wanted: &Outcome, cause: &str) {
        let again: Option<Run> = (!has_landed).then(|| self.0.delta(&before.line));
        assert!(again.iter().all(|run| matches!(run.code, Some(0 | 1))), "after {cause}: {again:?}");
        assert_eq!(self.outcome(), *wanted, "`{}` after {cause}, and then {again:?}", before.line);
    }
}
