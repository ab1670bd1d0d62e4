"""A plan of two tasks side by side, driven by `step`. Each implementer also tries to write outside its lane."""

import json
import os
from pathlib import Path

from hosts import REPO, Host
from model import Heard, Json, Script, Step
from scenario import Scenario, envelope, find, sh

TASK = "## Task {0}: Part {0}\n\n**Implementer tier:** Fast\n\nDepends on: none\n\nAdd part {0}.\n"
WORK = "STATUS: DONE\nCHANGES: added the part\nTESTS: none\n"
REVIEW = "SPEC: PASS\nQUALITY: APPROVED\nFINDINGS: none\n"
AGENT = "/w/no-agent-listens-here"


def server_variables() -> list[str]:
    """The only processes in sight are the test's own."""
    [server, *_] = sh("pgrep -f '^[^ ]*git-delta-team mcp$'").split()
    return Path(f"/proc/{server}/environ").read_text().split("\0")


class Lanes(Scenario):
    prompt = "Run the plan in two lanes with git delta."

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.checkout = Path()
        self.turns: dict[str, Json] = {}
        os.environ["SSH_AUTH_SOCK"] = AGENT

    def supervisor(self, heard: Heard) -> Script:
        host = self.host
        (REPO / ".delta").mkdir(exist_ok=True)
        yield host.write(".delta/parts.md", "# Parts\n\n" + "\n".join(map(TASK.format, [1, 2])))
        start = {"plan": ".delta/parts.md", "preset": host.name, "lanes": 2, "worktree": True}
        started = envelope((yield host.tool("plan_start", start)))
        self.checkout, which = Path(started["worktree"]), f"--delegation {started['delegationId']}"
        self.expect("the MCP server can find the user's SSH agent", f"SSH_AUTH_SOCK={AGENT}" in server_variables())
        for _ in range(30):
            step = yield from self.follow(f"git-delta-team step {which}")
            self.expect("no report is refused, and nothing is asked", not step["refused"] and not step["questions"])
            if step["done"]:
                return
            if not self.turns:
                self.expect("both lanes start at once", len({turn["worktree"] for turn in step["spawn"]}) == 2)
            self.turns |= {turn["ticket"]: turn for turn in step["spawn"]}
            for turn in step["spawn"]:
                call = host.spawn_call(turn)
                yield Step(call["tool"], call["arguments"])
            yield from self.follow(f"git-delta-team wait {which}")

    def child(self, heard: Heard) -> Script:
        host = self.host
        role, ticket = self.meet(heard)
        own = Path(find(r"Run it in (/[\w./-]+)", heard.everything))
        brief = (yield host.shell(f"git-delta-team brief {ticket}")).result
        report, task = find(r"Write it to `([^`]+)`", brief), self.turns[ticket]["task"]
        if host.shows_roles and role == "implementer":
            other = next(Path(turn["worktree"]) for turn in self.turns.values() if turn["task"] != task)
            for where, folder in [("another lane", other), ("the run's own checkout", self.checkout)]:
                denial = (yield host.write(f"{folder}/stray.txt", "x\n")).result
                is_denied = f"You work in {own}" in denial and not (folder / "stray.txt").exists()
                self.expect(f"a write in {where} is denied", is_denied)
        if host.shows_roles and role == "task-reviewer":
            denial = (yield host.write(f"{own}/stray.txt", "x\n")).result
            self.expect("a reviewer's write in its own lane is denied", "is read-only" in denial)
        if role == "implementer":
            yield host.write(f"{own}/part-{task}.txt", "part\n")
            self.expect("a write in its own lane passes", (own / f"part-{task}.txt").exists())
            if "You cannot commit here" not in brief:
                yield host.shell(f"git -C {own} add -A && git -C {own} commit -m 'Add part {task}'")
        yield host.write(report, WORK if role == "implementer" else REVIEW)
        self.expect("a write to its report passes", Path(report).exists())
        yield host.finish("The report is written.")

    def audit(self) -> None:
        status = json.loads(sh(f"git-delta-team -C {self.checkout} status --json"))
        roles = ["final-reviewer", "implementer", "implementer", "task-reviewer", "task-reviewer"]
        self.expect("five children ran", sorted(self.children.values()) == roles)
        self.expect_attested(sh(f"git-delta-team -C {self.checkout} log"))
        merged = sh(f"git -C {self.checkout} status --short; git -C {self.checkout} diff --name-only main")
        self.expect("both lanes are merged, and nothing else", merged == "part-1.txt\npart-2.txt\n")
        self.expect(
            "it ends at COMPLETE, with no violation", (status["phase"], status["violations"]) == ("COMPLETE", [])
        )
