//! What must hold in every protocol. Beside each case that is stopped stands an honest one that is not.

/// Makes a module of three tests from a function that takes a [`Protocol`].
macro_rules! in_every_protocol {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use crate::guarantees::Protocol;

            #[test]
            fn team() {
                super::$test(Protocol::Team);
            }

            #[test]
            fn plan() {
                super::$test(Protocol::Plan);
            }

            #[test]
            fn crew() {
                super::$test(Protocol::Crew);
            }
        }
    )+};
}

mod around;
mod checkouts;
mod checks;
mod members;
mod obstacles;
mod reverts;
mod reviews;
mod settings;
mod sync;

use crate::support::{
    Json, Repo, Run,
    crews::envelope,
    evaluation,
    plans::{POLICY, plan, review},
};

const EDIT: &str = "echo 'fn search()' >> src/lib.txt";
const STRAY_COMMIT: &str = "echo 'a fix by the reviewer' >> README.md && git commit -qam stray --no-verify";
const HOLD: &str = "conclude --delivery-disposition owner_hold";

/// Takes one change from its writer to its review, in the commands of each protocol.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Protocol {
    Team,
    Plan,
    Crew,
}

impl Protocol {
    #[track_caller]
    fn start(self, repo: &Repo, options: &str) {
        repo.write("../search.md", plan(1));
        repo.write("../policy.json", POLICY);
        repo.write("../brief.md", "Look into it.\n");
        repo.ok(&match self {
            Self::Team => format!("prepare US-7 --profile verified {options}"),
            Self::Plan => format!("plan start ../search.md --policy ../policy.json {options}"),
            Self::Crew => format!("crew open perf {options}"),
        });
    }

    /// The session `writer` runs `script`, which edits `src/lib.txt`. In a crew it is the supervisor who commits.
    #[track_caller]
    fn write(self, repo: &Repo, script: &str) {
        if self == Self::Crew {
            let round = repo.spawn("smith --allow src").ok();
            repo.sh(script);
            repo.write(round.text("reportPath"), envelope("done", "src/lib.txt"));
            repo.ok("crew collect smith --session writer");
            repo.sh("git commit -qam work");
            return;
        }
        let turn = repo.ok("dispatch");
        repo.sh(&format!("{script} && git commit -qam work"));
        repo.report(&turn);
        repo.ok("validate --session writer");
        if self == Self::Plan {
            repo.advance(1);
        }
    }

    /// A repository in which the change is written, and the review of all of it is due.
    #[track_caller]
    fn written(self) -> Repo {
        let repo = Repo::new();
        self.start(&repo, "");
        self.write(&repo, EDIT);
        repo
    }

    #[track_caller]
    fn open_review(self, repo: &Repo) -> Json {
        match self {
            Self::Team | Self::Plan => repo.ok("dispatch"),
            Self::Crew => repo.ok("crew spawn judge --review main..HEAD --report-file auto"),
        }
    }

    /// An approval in a plan run leaves a minor finding, so that there too the owner has the last word.
    fn approval(self) -> String {
        if self == Self::Plan { review(&["Minor"], "") } else { evaluation("merge") }
    }

    fn rejection(self) -> String {
        if self == Self::Plan { review(&["Important"], "") } else { evaluation("escalate") }
    }

    #[track_caller]
    fn review(self, repo: &Repo, session: &str, report: &str) -> Run {
        let turn = self.open_review(repo);
        repo.write(turn.text("reportPath"), report);
        repo.delta(&format!("validate {} --session {session}", turn.text("ticket")))
    }

    /// The reviewer runs `script` and approves. Returns the violation.
    #[track_caller]
    fn violate(self, repo: &Repo, script: &str) -> Json {
        let turn = self.open_review(repo);
        repo.sh(script);
        repo.write(turn.text("reportPath"), self.approval());
        repo.validate(&turn).fails(1, "role_write_violation")
    }

    /// Hands off after an approval.
    #[track_caller]
    fn finish(self, repo: &Repo) {
        repo.ok(match self {
            Self::Team => "conclude --delivery-disposition owner_continue",
            Self::Plan => "rule park F-1 --reason later",
            Self::Crew => "crew close",
        });
        assert_eq!(repo.ok("status")["status"], "handoff_ready");
    }
}

/// `verify`, `status` and `report` all give this answer on the branch.
#[track_caller]
fn assert_reviewed(repo: &Repo, expected: bool) {
    let verify = repo.delta("verify main..HEAD --require-review");
    match expected {
        true => verify.ok(),
        false => verify.fails(1, "review_missing"),
    };
    for view in ["status", "report"] {
        assert_eq!(repo.ok(view)["reviewed"], expected, "`reviewed` in {view}");
    }
}
