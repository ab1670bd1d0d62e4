"""The delivery, as it runs inside the isolation that run.py sets up.

The scripted supervisor knows only how to start, and then does what `next` says. Each role learns its ticket from its
prompt and its report's path from its brief.
"""

import json
import re
import shlex
import socket
import subprocess
import sys
from collections.abc import Generator

from hosts import MAIN, REPO, Claude, Codex, Gemini, Host
from model import Heard, Json, Model, Script, Step

SECRET = "said-only-to-the-supervisor"
PAUSE = "Ending this session."
CHECK = "grep -q hello greeting.txt"
EVIDENCE = "Commits: see the range\nCommands: the check\nEvidence: it passes\nLimitations: none\n"
EVALUATION = "Inputs checked: all\nRationale: it greets\nRecommendation: merge\n"


def sh(script: str) -> str:
    return subprocess.run(["sh", "-ec", script], cwd=REPO, check=True, stdout=subprocess.PIPE, text=True).stdout


def find(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    assert found, f"{pattern} is not in: {text[-600:]}"
    return found[1]


def envelope(heard: Heard) -> Json:
    answer: Json = json.JSONDecoder().raw_decode(find(r'(?s)(\{"\w+":.*)', heard.result))[0]
    return answer


class Delivery:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.facts: dict[str, bool] = {}
        self.children: dict[str, str] = {}

    def expect(self, fact: str, holds: bool) -> None:
        self.facts[fact] = self.facts.get(fact, True) and holds

    def cast(self, heard: Heard) -> Script:
        return self.supervisor(heard) if heard.conversation == MAIN else self.child(heard)

    def follow(self, command: str) -> Generator[Step, Heard, Json]:
        """Runs a command as the skill says to under this host: in the shell, or as the tool of the same name."""
        if self.host.supervises_by_shell:
            return envelope((yield self.host.shell(f"{command} --json")))
        _, verb, *words = shlex.split(command)
        if words and not words[0].startswith("--"):
            words.insert(0, "--decision" if verb == "rule" else "--ticket")
        arguments = {flag.removeprefix("--"): value for flag, value in zip(words[::2], words[1::2])}
        return envelope((yield self.host.tool(verb, arguments)))

    def supervisor(self, heard: Heard) -> Script:
        host = self.host
        self.expect("the skill is offered to the model", "delta-team" in heard.everything)
        if host.is_sandboxed:
            refusal = envelope((yield host.shell("git-delta-team prepare US-7 --json")))
            self.expect("the sandboxed shell is refused, and told the route", refusal["error"] == "git_read_only")
        yield host.write(".delta/spec.md", "Greet the user.\n")
        story = {"story": "US-7", "spec": ".delta/spec.md", "check": [CHECK], "allow": ["greeting.txt"]}
        started = envelope((yield host.tool("prepare", story)))
        self.expect("the MCP server starts the delegation", started["ok"])

        step = started["next"]
        for _ in range(20):
            if step["action"] == "none":
                break
            answer = yield from self.follow(step["command"])
            step = answer["next"]
            if "spawnCalls" in answer:
                yield from host.spawn(answer["spawnCalls"][0])
                step = (yield from self.follow("git-delta-team next"))["next"]
            elif answer.get("error") == "role_write_violation":
                self.expect("the gate catches the evaluator's shell write", answer["paths"] == ["sneaked.txt"])
                step = self.remember("in a new session", (yield Step(text=PAUSE)), started, lost=PAUSE)
            elif answer["ok"] and answer.get("role") == "builder" and host.hooks_compaction:
                step = self.remember("after compaction", (yield host.compact()), started, lost="execute-evidence.md")

    def remember(self, when: str, heard: Heard, started: Json, lost: str) -> Json:
        """The next step, as a supervisor that has lost its context learns it from the hook."""
        self.expect(f"the old context is gone {when}", lost not in heard.everything)
        self.expect(
            f"the state comes back {when}", f"You supervise delegation {started['delegationId']}" in heard.everything
        )
        return {"action": "?", "command": find(r"Next: (git-delta-team [^\n]*)", heard.everything)}

    def child(self, heard: Heard) -> Script:
        host = self.host
        role, ticket = (
            find(r"You are the (\w+)\. Run", heard.everything),
            find(r"brief ([0-9a-f-]{15})", heard.everything),
        )
        is_first = role not in self.children.values()
        self.children[heard.conversation] = role
        self.expect("a child has our agent's instructions", "Your prompt holds a ticket" in heard.everything)
        self.expect("a child inherits no chat", SECRET not in heard.everything)
        brief = (yield host.shell(f"git-delta-team brief {ticket}")).result
        report = find(r"Write it to `([^`]+)`", brief)

        if role == "designer":
            if host.shows_roles:
                asked = yield host.finish("My design, as an answer.")
                self.expect("a child that stops with no report is asked for it", report in asked.result)
            yield host.write(report, "Add greeting.txt.\n")
        elif role == "builder":
            if host.shows_roles:
                denial = (yield host.write("outside.txt", "x\n")).result
                self.expect(
                    "the builder's write outside its scope is denied",
                    "may change only" in denial and not (REPO / "outside.txt").exists(),
                )
                denial = (yield host.tool("rule", {"decision": "note", "reason": "mine"})).result
                self.expect("a role is refused the supervisor's tools", "That tool is your supervisor's" in denial)
            yield host.write("greeting.txt", "hello\n")
            yield host.shell(find(r"`(git-delta-team witness [^`]+)`", brief))
            if "You cannot commit here" not in brief:
                yield host.shell("git add greeting.txt && git commit -m 'Greet the user'")
            yield host.write(report, EVIDENCE)
        else:
            if is_first and host.shows_roles:
                denial = (yield host.write("denied.txt", "x\n")).result
                self.expect(
                    "the evaluator's write is denied", "is read-only" in denial and not (REPO / "denied.txt").exists()
                )
            if is_first:
                yield host.shell("echo x > sneaked.txt")
            yield host.write(report, EVALUATION)
        checked = (yield host.shell(f"git-delta-team check {ticket}")).result
        self.expect(
            "a role's own check works",
            ("role_write_violation" if role == "evaluator" and is_first else "The check passed") in checked,
        )
        yield host.finish("The report is written.")

    def audit(self) -> None:
        status, log = json.loads(sh("git-delta-team status --json")), sh("git-delta-team log")
        self.expect(
            "four children ran", list(self.children.values()) == ["designer", "builder", "evaluator", "evaluator"]
        )
        self.expect("the violation is reverted", [it["status"] for it in status["violations"]] == ["reverted"])
        self.expect(
            "the hooks attest every child", log.count("started (host-attested session") == 4 and "SESSION_ID" not in log
        )
        if self.host.shows_roles:
            self.expect(
                "the ids and models are the host's",
                all(f"session {id}, model" in log for id in self.children) and "model ?" not in log,
            )
            self.expect(
                "the first answer is kept",
                sh("cat .delta/*/turns/1-designer/stops/messages/1.md") == "My design, as an answer.",
            )
        if self.host.is_sandboxed:
            self.expect(
                "the commit and the receipt are labelled",
                "committed for it by validate" in log and "(by receipt)" in log,
            )
        self.expect("status has no warning", "warnings" not in status)
        self.expect(
            "the work is committed", sh("git status --short; git show --format= --name-only") == "greeting.txt\n"
        )
        self.expect("it ends at handoff_ready", status["status"] == "handoff_ready")


def main(name: str) -> int:
    if [interface for _, interface in socket.if_nameindex()] != ["lo"] or not REPO.parent.joinpath("etc").is_dir():
        sys.exit("This is not the isolation that run.py sets up, so no host was started.")
    host = next(host for host in [Claude(), Codex(), Gemini()] if host.name == name)
    REPO.mkdir()
    sh(f"""git config --global user.name Tester; git config --global user.email tester@example.invalid
           git init -q -b main; git-delta-team init --host {name} 2>&1
           git add -A; git commit -qm start; git switch -qc story""")
    delivery = Delivery(host)
    model = Model(host, delivery.cast)
    host.run(model.serve(), f"Deliver US-7 as a delta team. {SECRET}")
    print(*model.failures, sep="", end="")
    delivery.audit()
    for fact, holds in delivery.facts.items():
        print(f"{name}: {'ok' if holds else 'FAILED'}: {fact}")
    return int(bool(model.failures) or not all(delivery.facts.values()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
