//! Scopes that are patterns: a child stays inside its parent's, and two writers never share a path.

use crate::support::{Repo, crews::envelope};

#[test]
fn a_child_gets_only_what_its_parents_pattern_matches() {
    let repo = Repo::crew("");
    repo.spawn("parent --allow 'src/test_*_unit*.txt'").ok();
    repo.spawn("child --parent parent --allow src/test_main.txt").fails(1, "scope_exceeded");
    repo.spawn("child --parent parent --allow 'src/test_*.txt'").fails(1, "scope_exceeded");

    let round = repo.spawn("child --parent parent --allow src/test_main_unit.txt").ok();
    repo.write("src/test_main_unit.txt", "new\n");
    repo.collect(&round, &envelope("done", "src/test_main_unit.txt")).ok();
}

#[test]
fn a_child_that_makes_a_folder_of_its_file_has_left_its_parents_scope() {
    for isolation in ["", "--isolation worktree"] {
        let repo = Repo::crew("");
        repo.spawn("parent --allow '*.md'").ok();
        let round = repo.spawn(&format!("child --parent parent --allow notes.md {isolation}")).ok();
        repo.at(round.text("worktree")).write("notes.md/x", "new\n");
        repo.collect(&round, &envelope("done", "notes.md/x")).fails(1, "role_write_violation").says("notes.md/x");
    }
}

#[test]
fn a_child_may_write_where_the_owner_has_widened_both_scopes() {
    let repo = Repo::crew("");
    repo.spawn("parent --allow '*.md'").ok();
    let round = repo.spawn("child --parent parent --allow notes.md").ok();
    for member in ["parent", "child"] {
        repo.ok(&format!("rule widen --member {member} --allow src --by owner --reason needed"));
    }
    repo.sh("echo new > notes.md && echo more >> src/lib.txt");
    repo.collect(&round, &envelope("done", "notes.md, src/lib.txt")).ok();
}

#[test]
fn a_child_must_leave_out_what_its_parent_leaves_out() {
    let repo = Repo::crew("");
    repo.spawn("parent --allow src --allow ':!*.lock'").ok();
    repo.spawn("child --parent parent --allow src/deps").fails(1, "scope_exceeded");
    repo.spawn("child --parent parent --allow src/deps --allow ':!*.lock'").ok();
}

#[test]
fn magic_gives_a_child_no_more_than_its_parent_has() {
    for (parent, too_wide, inside) in [
        (":(icase)SRC", "docs", "Src/a"),
        (":(glob)src/*.txt", "src/deep/a.txt", "src/a.txt"),
        ("src/[a-m]*", "src/zoo", "src/lib.txt"),
        ("src/?.txt", "src/ab.txt", "src/a.txt"),
        (":(literal)src/a*", "src/ab", ":(literal)src/a*/b"),
    ] {
        let repo = Repo::crew("");
        repo.spawn(&format!("parent --allow '{parent}'")).ok();
        repo.spawn(&format!("child --parent parent --allow '{too_wide}'")).fails(1, "scope_exceeded");
        repo.spawn(&format!("child --parent parent --allow '{inside}'")).ok();
    }
}

#[test]
fn a_folder_with_a_dot_in_its_name_is_not_taken_for_a_file() {
    let repo = Repo::new();
    repo.sh("mkdir chart.js && echo x > chart.js/notes.md && echo x > index.js && git add . && git commit -qm more");
    repo.write("../brief.md", "Look into it.\n");
    repo.ok("crew open tidy --goal 'Tidy up'");
    repo.spawn("prose --allow '*.md'").ok();
    for folder in ["chart.js", "v1.2", "planned.js/"] {
        repo.spawn(&format!("code --allow {folder}")).fails(1, "builder_lease_conflict").says("prose is at work");
    }
    repo.spawn("code --allow index.js --allow planned.js").ok();
}

#[test]
fn writers_share_a_folder_by_extension_and_each_is_credited_with_its_own() {
    let repo = Repo::crew("");
    let code = repo.spawn("code --allow 'src/*.rs'").ok();
    let prose = repo.spawn("prose --allow 'src/*.md'").ok();
    repo.spawn("third --allow 'src/a.*'").fails(1, "builder_lease_conflict");

    repo.sh("echo code > src/a.rs && echo prose > src/a.md");
    repo.collect(&code, &envelope("done", "src/a.rs")).ok();
    repo.collect(&prose, &envelope("done", "src/a.md")).ok();
}

#[test]
fn a_scope_is_compared_from_the_root_wherever_it_was_typed() {
    let repo = Repo::crew("");
    repo.spawn("prose --allow docs").ok();
    let in_src = |allow: &str| {
        let files = "--brief-file ../../brief.md --report-file auto";
        repo.at("src").delta(&format!("crew spawn code --role explorer {files} --allow '{allow}'"))
    };
    in_src(":(top)docs/guide.md").fails(1, "builder_lease_conflict");
    in_src("../docs").fails(1, "builder_lease_conflict");
    in_src("docs").ok();
}

#[test]
fn excluding_the_whole_worktree_allows_nothing() {
    let repo = Repo::crew("");
    let round = repo.spawn("idle --allow ':!.'").ok();
    repo.write("src/lib.txt", "changed\n");
    repo.collect(&round, &envelope("done", "src/lib.txt")).fails(1, "role_write_violation");
}
