"""One scenario under one host, as it runs inside the isolation that run.py sets up."""

import socket
import sys

from absent import Absent
from chat_hosts import Copilot, CopilotBorrowing, OpenCode, Pi
from delivery import Delivery
from hosts import REPO, Claude, ClaudePlugin, Codex, Gemini
from lanes import Lanes
from model import Model
from scenario import SECRET, sh

HOSTS = {
    "claude": Claude,
    "claude-plugin": ClaudePlugin,
    "codex": Codex,
    "gemini": Gemini,
    "pi": Pi,
    "opencode": OpenCode,
    "copilot": Copilot,
    "copilot-borrowing": CopilotBorrowing,
}
SCENARIOS = {"delivery": Delivery, "lanes": Lanes, "absent": Absent}


def main(host_name: str, scenario_name: str) -> int:
    if [interface for _, interface in socket.if_nameindex()] != ["lo"] or not REPO.parent.joinpath("etc").is_dir():
        sys.exit("This is not the isolation that run.py sets up, so no host was started.")
    host = HOSTS[host_name]()
    REPO.mkdir()
    sh(f"""git config --global user.name Tester; git config --global user.email tester@example.invalid
           git init -q -b main; {host.set_up()} 2>&1
           git add -A; git commit -qm start --allow-empty; git switch -qc story""")
    scenario = SCENARIOS[scenario_name](host)
    model = Model(host, scenario.cast)
    host.run(model.serve(), f"{scenario.prompt} {SECRET}", sessions=2 if scenario.loses_context else 1)
    print(*model.failures, sep="", end="")
    scenario.audit()
    for fact, holds in scenario.facts.items():
        print(f"{host_name} {scenario_name}: {'ok' if holds else 'FAILED'}: {fact}")
    return int(bool(model.failures) or not all(scenario.facts.values()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
