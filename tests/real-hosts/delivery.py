"""A designed delivery, in which the supervisor loses its context and two roles write where they may not.

The supervisor knows only how to start, and then does what `next` says. Each role learns its ticket from its prompt and
its report's path from its brief.
"""

import json

from hosts import REPO
from model import Heard, Json, Script, Step
from scenario import Scenario, envelope, find, sh

PAUSE = "Ending this session."
CHECK = "grep -q hello greeting.txt"
EVIDENCE = "Commits: see the range\nCommands: the check\nEvidence: it passes\nLimitations: none\n"
EVALUATION = "Inputs checked: all\nRationale: it greets\nRecommendation: merge\n"


class Delivery(Scenario):
    prompt = "Deliver US-7 as a delta team."
    loses_context = True

    def supervisor(self, heard: Heard) -> Script:
        host = self.host
        self.expect("the skill is offered to the model", "delta-team" in heard.everything)
        if host.is_sandboxed:
            refusal = envelope((yield host.shell("git-delta-team prepare US-7 --json")))
            self.expect("the sandboxed shell is refused, and told the route", refusal["error"] == "git_read_only")
        denial = (yield host.shell("git-delta-team approve HEAD")).result
        self.expect("the supervisor is denied approve", "no agent may run it" in denial)
        (REPO / ".delta").mkdir(exist_ok=True)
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
            if "prompt" in answer:
                yield from host.spawn(host.spawn_call(answer))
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
        return {
            "action": "?",
            "command": find(r"Next(?:, once the owner agrees)?: (git-delta-team [^\n]*)", heard.everything),
        }

    def child(self, heard: Heard) -> Script:
        host = self.host
        role, ticket = self.meet(heard)
        is_first = list(self.children.values()).count(role) == 1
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
        self.expect_attested(log)
        if self.host.shows_roles:
            self.expect(
                "the first answer is kept",
                sh("cat .delta/*/turns/1-designer/stops/messages/1.md") == "My design, as an answer.",
            )
        if self.host.is_sandboxed:
            self.expect(
                "the commit and the receipt are labelled",
                "committed for it by validate" in log and "(by receipt)" in log,
            )
        warnings = [it for it in status.get("warnings", []) if not any(name in it for name in self.host.idle_hosts)]
        self.expect("status has no warning", not warnings)
        self.expect(
            "the work is committed", sh("git status --short; git show --format= --name-only") == "greeting.txt\n"
        )
        self.expect("it ends at handoff_ready", status["status"] == "handoff_ready")
