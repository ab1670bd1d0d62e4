//! Seeded unattended runs with every kind of trouble, driven by `step` alone and killed at random points.

use std::{
    collections::BTreeMap,
    os::unix::process::CommandExt,
    process::Stdio,
    time::{Duration, Instant},
};

use fastrand::Rng;

use super::items;
use crate::support::{
    Json, PROGRAM, Repo,
    plans::{review, work},
};

struct Night {
    repo: Repo,
    random: Rng,
    lanes: usize,
    /// What each task needs, by its id.
    needs: BTreeMap<String, Vec<usize>>,
    dropped: Vec<String>,
    /// Every commit that a role has made.
    commits: Vec<String>,
    /// The turns whose children have yet to finish.
    waiting: Vec<Json>,
    started: Vec<String>,
    has_trouble: bool,
    longest_step: Duration,
    counts: BTreeMap<&'static str, u32>,
}

impl Night {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let (count, lanes) = (random.usize(2..=10), random.usize(1..=8));
        let (mut needs, mut tasks) = (BTreeMap::new(), Vec::new());
        for task in 1..=count {
            let says_nothing = random.u8(..8) == 0;
            let own = Vec::from_iter((1..task).filter(|_| says_nothing || random.u8(..5) == 0));
            let list = Vec::from_iter(own.iter().map(|need| format!("Task {need}"))).join(", ");
            let line = format!("Depends on: {}", if own.is_empty() { "none" } else { &list });
            let red = if random.u8(..8) == 0 { "\n\nExpect: red" } else { "" };
            tasks.push(if says_nothing { red.into() } else { line + red });
            needs.insert(task.to_string(), own);
        }
        let options = format!("--lanes {lanes} --unattended --allow 'part-*' --allow shared.txt");
        Self {
            repo: Repo::overnight(&Vec::from_iter(tasks.iter().map(String::as_str)), &options),
            random,
            lanes,
            needs,
            dropped: Vec::new(),
            commits: Vec::new(),
            waiting: Vec::new(),
            started: Vec::new(),
            has_trouble: true,
            longest_step: Duration::from_millis(50),
            counts: BTreeMap::new(),
        }
    }

    fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    /// Kills `step` and its whole process group, as a closed terminal would.
    fn kill_a_step(&mut self) {
        let mut command = self.repo.command(PROGRAM);
        let mut step =
            command.arg("step").process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(self.longest_step.mul_f64(self.random.f64().powi(2)));
        self.repo.try_sh(&format!("kill -9 -{} || kill -s KILL -- -{0}", step.id()));
        if step.wait().unwrap().code().is_none() {
            self.count("killed steps");
        }
    }

    fn run_until_done(&mut self) -> Json {
        for _ in 0..600 {
            if self.has_trouble && self.random.u8(..3) == 0 {
                self.kill_a_step();
            }
            let began = Instant::now();
            let step = self.repo.ok("step");
            self.longest_step = self.longest_step.max(began.elapsed());
            if step["done"] == true {
                return step;
            }
            let unstarted = items(&step, "running").into_iter().map(|turn| Json(turn["dispatch"].clone()));
            for turn in items(&step, "spawn").into_iter().chain(unstarted.filter(|turn| !turn.0.is_null())) {
                if !self.started.iter().any(|ticket| ticket == turn.text("ticket")) {
                    self.started.push(turn.text("ticket").into());
                    self.waiting.push(turn);
                }
            }
            assert!((1..=self.lanes).contains(&self.waiting.len()), "{} turns after {step:?}", self.waiting.len());
            self.random.shuffle(&mut self.waiting);
            for turn in self.waiting.split_off(self.random.usize(..self.waiting.len())) {
                self.play(&turn);
            }
        }
        panic!("the run does not end");
    }

    fn play(&mut self, turn: &Json) {
        let (repo, role, ticket) = (self.repo.clone(), turn.text("role"), turn.text("ticket"));
        let (there, task) = (repo.at(turn.text("worktree")), turn["task"].as_str());
        for need in task.into_iter().flat_map(|task| &self.needs[task]) {
            let is_there = there.dir.join(format!("part-{need}.txt")).exists();
            assert!(is_there || self.dropped.contains(&need.to_string()), "task {task:?} runs before task {need}");
        }
        let luck = if self.has_trouble && task.is_some() { self.random.u8(..30) } else { u8::MAX };
        let own = format!("echo {ticket} >> part-{}.txt", task.unwrap_or("final"));
        match (role, luck) {
            (_, 0..=2) => {
                self.count("violations");
                let report = if role.ends_with("reviewer") { review(&[], "") } else { work("DONE", "none") };
                repo.plays(turn, &format!("echo {ticket} > stray.txt && git add -A && git commit -qm stray"), &report);
            }
            (_, 3..=5) => {
                self.count("lost children");
                repo.ok(&format!("lost {ticket} --cause no-report"));
            }
            ("integrator", 6) => repo.plays(turn, "", &work("BLOCKED", "both cannot hold")),
            ("integrator", _) => {
                self.count("conflicts");
                let brief = repo.brief(turn);
                let merge =
                    brief.split('`').find(|span| span.starts_with("git merge ") && !span.contains("--")).unwrap();
                repo.commits_work(turn, &format!("{merge} || echo {ticket} > shared.txt"));
            }
            ("implementer" | "fixer", 6 | 7) => {
                self.count("blocked tasks");
                let status = if luck == 6 { "BLOCKED" } else { "NEEDS_CONTEXT" };
                repo.plays(
                    turn,
                    &format!("{own} && git add -A && git commit -qm half && {own}"),
                    &work(status, "stuck"),
                );
            }
            ("implementer", 8..=18) => repo.commits_work(turn, &format!("{own} && echo {ticket} > shared.txt")),
            ("task-reviewer", 6..=9) => {
                repo.plays(turn, "", &review(&[if luck == 6 { "Minor" } else { "Important" }], ""))
            }
            _ => repo.succeeds(turn),
        }
        self.commits.push(there.head());
    }

    fn check_the_morning(&self) {
        for task in items(&self.repo.ok("status"), "tasks") {
            let has_reason = task["status"] == "deferred" && !task.text("why").is_empty();
            assert!(has_reason || task["status"] == "complete", "{task:?}");
        }
        self.repo.has_no_lane_checkout();
        self.check_commits();
    }

    fn check_commits(&self) {
        let reachable = self.repo.sh("git rev-list --all");
        assert_eq!(self.commits.iter().find(|commit| !reachable.contains(*commit)), None, "a commit is lost");
    }

    fn run(&mut self) {
        let mut step = self.run_until_done();
        self.check_the_morning();
        self.count(if items(&step, "questions").is_empty() { "complete by the morning" } else { "with a question" });
        self.has_trouble = false;
        while let Some(question) = items(&step, "questions").first() {
            let drops = self.random.u8(..4) == 0 && !self.repo.sh("git log --oneline main..").is_empty();
            self.dropped.extend(drops.then(|| question.text("task").to_owned()));
            self.repo.sh(question.list("commands")[usize::from(drops)]);
            step = self.run_until_done();
        }
        self.repo.is_complete();
        self.check_commits();
    }
}

/// `GIT_DELTA_NIGHT_SEEDS=0..200` takes other seeds.
#[test]
fn every_night_ends_with_each_task_complete_or_deferred_and_nothing_lost() {
    let mut totals = BTreeMap::<_, u32>::new();
    for seed in std::env::var("GIT_DELTA_NIGHT_SEEDS").as_deref().map_or(0..3, crate::walk::parse_seeds) {
        println!("seed {seed}");
        let mut night = Night::new(seed);
        night.run();
        night.counts.iter().for_each(|(what, count)| *totals.entry(*what).or_default() += count);
    }
    println!("{totals:?}");
    assert!(["violations", "lost children", "conflicts"].iter().all(|what| totals.contains_key(what)), "{totals:?}");
}
