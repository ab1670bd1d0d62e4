//! Sharing a large record, and reading it.

use crate::lab::{self, Lab, PROGRAM, Sample};

const POLICY: &str = r#"
checks = { commands = ["true"], tests = ["tests"] }
review = { generators = ["make fmt"] }
path = [{ match = ["*.md"], reviewers = 0 }, { match = ["src/auth"], reviewers = 2, person = true }]
exempt = [{ author = "bot", paths = ["Cargo.lock"] }]
"#;

/// Two clones of a remote that has this many delegations.
fn clones(delegations: usize) -> [Lab; 2] {
    let lab = Lab::with_past(delegations);
    lab.sh("git clone -q --mirror . ../remote.git && git clone -q --mirror . ../other/.git
        git -C ../other config core.bare false && git -C ../other checkout -qf && git -C ../other config --remove-section remote.origin
        for clone in . ../other; do git -C $clone remote add origin ../remote.git && git -C $clone config delta.remote origin; done");
    let both = [lab.beside("other"), lab];
    both.iter().zip(["US-7", "US-8"]).for_each(|(lab, story)| drop(lab.delta(&["prepare", story])));
    both
}

fn record_five_events(lab: &Lab) {
    (0..5).for_each(|_| drop(lab.delta(&["rule", "note", "--reason", "a remark"])));
}

/// The second clone to sync must merge.
fn merge(clones: &[Lab; 2]) -> Sample {
    clones.iter().for_each(record_five_events);
    clones[0].delta(&["sync"]);
    clones[1].time_delta(&["sync"])
}

/// Git alone pushes five events from one clone, and fetches them into the other. No sync can do less.
fn push_and_fetch([one, other]: &[Lab; 2]) -> Sample {
    one.delta(&["sync"]);
    record_five_events(one);
    let push = one.time_git(&["push", "-q", "origin", "refs/delta/ledger"]);
    [push, other.time_git(&["fetch", "-q", "origin", "refs/delta/ledger:refs/fetched"])].into_iter().sum()
}

pub fn sync() {
    let (large, small) = (clones(10_000), clones(100));
    let lab = &large[1];
    let pairs = (0..101).map(|_| (lab.time_delta(&["sync"]), lab.time_git(&["fetch", "-q", "origin"])));
    lab::row("`sync` with nothing to do, 10,000 delegations", "`git fetch`", pairs);
    let pairs = (0..11).map(|_| (merge(&large), merge(&small)));
    lab::row("`sync` that merges ten events, 10,000 delegations", "100 delegations", pairs);
    let pairs = (0..11).map(|_| (merge(&large), push_and_fetch(&large)));
    lab::row("The same `sync`", "`git push` and `git fetch` of five events", pairs);
}

pub fn review() {
    let lab = Lab::with_past(10_000);
    let work = |story: usize| {
        format!("for n in $(seq 10); do seq -f \"{story} $n %g\" 20 >> src/0/0/$n.txt; git commit -qam work; done")
    };
    lab.sh("git switch -qc work");
    (0..10).for_each(|story| assert!(lab.deliver(&format!("US-{story}"), [&work(story), "true"])));
    let verify = |range: &str, what: &str| {
        let verify = || lab.time_delta(&["verify", range, "--require-review"]);
        let pairs = (0..31).map(|_| (verify(), lab.time_git(&["log", "-p", range])));
        lab::row(&format!("`verify` of 100 {what}, 10,000 delegations"), "`git log -p`", pairs);
    };
    let blame = |what: &str| {
        let file = Lab::file(1);
        let pairs = (0..101).map(|_| (lab.time_delta(&["blame", &file]), lab.time_git(&["blame", &file])));
        lab::row(&format!("`blame` of 200 lines from ten {what}"), "`git blame`", pairs);
    };
    verify("main..work", "reviewed commits");
    blame("deliveries");
    lab.sh("git switch -q main && echo moved >> src/0/1/20.txt && git commit -qam moved && git rebase -q main work");
    verify("main..work", "rebased commits");
    lab.git(&["switch", "-q", "main"]);
    lab.write(".git-delta.toml", POLICY);
    lab.sh("git add .git-delta.toml && git commit -qm policy && git switch -qc pull-request");
    for story in 10..19 {
        let building = format!("{}\n{PROGRAM} witness -- true 2>/dev/null", work(story));
        assert!(lab.deliver(&format!("US-{story}"), [&building, "true"]));
    }
    lab.sh("for n in $(seq 10); do echo $n >> guide.md; git add guide.md; git commit -qm docs; done");
    verify("main..pull-request", "commits under a policy");
    lab.sh("git switch -q main && echo again >> src/0/1/20.txt && git commit -qam moved && git rebase -q main pull-request");
    verify("main..pull-request", "rebased commits under a policy");
    lab.git(&["switch", "-q", "work"]);
    blame("rebased deliveries");
    let pairs = (0..3).map(|_| (lab.time_delta(&["metrics"]), lab.time_git(&["log", "refs/delta/ledger"])));
    lab::row("`metrics`, 10,000 delegations", "`git log` of the ledger", pairs);
}
