//! Text from roles and users stays text: in a browser, in Markdown and on a terminal.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    os::unix::fs::MetadataExt,
    sync::{Arc, Mutex},
};

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::assert_has;
use crate::support::{EVIDENCE, Repo, Run, evaluation};

/// Every address in it is relative, so it leads to whichever server serves the page.
const MARKUP: &str = "</title></pre>\"'><script>document.write('RAN'+'SOME');fetch('/script')</script><img src=/img> \
                      | ![x](/image) [x](javascript:1) @all";

const PROSE: &str = "\n\n<svg onload=\"fetch('/svg')\"></svg>\n<iframe src=/frame></iframe>\n<style>@import '/style';\
                     </style>\n<link rel=stylesheet href=/link>\n\n![x][far] <img src=/inline>\n\n[far]: /reference\n\n\
                     ```\"><img/src=/fence>\ncode\n```\n\n# Title {onclick=x}\n\n\x1b]0;title\x07 \u{202e}\n\n";

/// Hostile text in a story, a spec, a model, a file's name and lines, a subject, a command, reports and a reason.
fn delivery() -> Repo {
    let (repo, quoted) = (Repo::new(), shlex::try_quote(MARKUP).unwrap());
    repo.write("../spec.md", [MARKUP, PROSE].concat());
    repo.ok(&format!("prepare {quoted} --profile verified --spec ../spec.md"));
    repo.write("../new/<img src=name>|\x1b[2J.txt", [MARKUP, PROSE].concat());
    let work = format!("cp ../new/* . && git add . && git commit -qm {quoted} && git delta witness -- true {quoted}");
    repo.play(&quoted, &work, Some(&[EVIDENCE, MARKUP, PROSE].concat()));
    repo.turn("echo more | tee -a ./*.txt").fails(1, "role_write_violation");
    repo.ok(&format!("rule revert --reason {quoted}"));
    repo.play("judge", "true", Some(&[&evaluation("merge"), "\n## Notes\n", MARKUP, PROSE].concat()));
    repo.sh(&format!("git commit -q --allow-empty -m {quoted}"));
    repo
}

#[test]
fn markdown_gains_no_markup_and_a_terminal_no_escape() {
    const OWN_TAGS: [&str; 6] =
        ["<code>", "</code>", "<sub>", "</sub>", "<details><summary>Check it with plain git</summary>", "</details>"];
    let repo = delivery();
    for command in ["report", "report --all"] {
        let body = repo.sh(&format!("git delta {command}"));
        assert_has(&body, &["document"]);
        for event in Parser::new_ext(&body, Options::ENABLE_TABLES) {
            match event {
                Event::Html(tag) | Event::InlineHtml(tag) => assert!(OWN_TAGS.contains(&tag.trim()), "{tag}"),
                event => assert!(!matches!(event, Event::Start(Tag::Link { .. } | Tag::Image { .. })), "{event:?}"),
            }
        }
        for table in body.split("\n\n").filter(|block| block.starts_with('|')) {
            let widths = Vec::from_iter(table.lines().map(|row| row.matches('|').count()));
            assert!(widths.iter().all(|width| *width == widths[0]), "{table}");
        }
    }
    for command in ["report", "report --format html", "report --all --format html", "metrics"] {
        assert!(!repo.sh(&format!("git delta {command}")).contains(['\x1b', '\x07', '\u{202e}']), "{command}");
    }
}

/// Serves `page` on the loopback address. Returns the document once it has settled, and each path that was asked for.
fn browse(repo: &Repo, page: String) -> (String, Vec<String>) {
    let (server, asked) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (address, log, page) = (server.local_addr().unwrap(), Arc::clone(&asked), Arc::new(page));
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let (log, page) = (Arc::clone(&log), Arc::clone(&page));
            // A browser opens connections ahead of need, and may leave one silent.
            std::thread::spawn(move || {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return };
                log.lock().unwrap().push(path.to_owned());
                let body = if path == "/" { &page } else { "" };
                let _ = write!(stream, "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n{body}");
            });
        }
    });
    let mut browser = repo.command(&std::env::var("CHROMIUM").unwrap_or("chromium".into()));
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]);
    browser.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    browser.arg(format!("--user-data-dir={}", repo.home().join(address.port().to_string()).display()));
    // Chromium will not start as root with its sandbox.
    browser.args((repo.home().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.args(["--virtual-time-budget=3000", "--dump-dom", &format!("http://{address}/")]);
    let document = Run::of("chromium", &mut browser).exits(0).stdout;
    (document, asked.lock().unwrap().clone())
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_runs_nothing_and_fetches_nothing() {
    let repo = delivery();
    let (document, asked) = browse(&repo, MARKUP.into());
    assert!(document.contains("RANSOME") && asked.contains(&"/img".into()), "unescaped, the text is live: {asked:?}");

    let [one, all] = ["", "--all"].map(|which| repo.sh(&format!("git delta report --format html {which}")));
    // Escaping must hold by itself, and the content security policy too.
    let unguarded = |page: &str| page.replace("Content-Security-Policy", "x").replace("<details", "<details open");
    for page in [unguarded(&one), unguarded(&all), one.replace("<body>", &["<body>", MARKUP].concat())] {
        let (document, asked) = browse(&repo, page);
        assert_eq!(asked, ["/"]);
        assert!(!document.contains("RANSOME"));
        assert_has(&document, &["&lt;script&gt;document.write"]);
    }
}
