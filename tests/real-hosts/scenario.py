"""What every scenario has: a scripted supervisor, scripted children, and the facts that they observe."""

import json
import re
import shlex
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Generator

from hosts import MAIN, REPO, Host
from model import Heard, Json, Script, Step

SECRET = "said-only-to-the-supervisor"


def sh(script: str) -> str:
    return subprocess.run(["sh", "-ec", script], cwd=REPO, check=True, stdout=subprocess.PIPE, text=True).stdout


def find(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    assert found, f"{pattern} is not in: {text[-600:]}"
    return found[1]


def envelope(heard: Heard) -> Json:
    answer: Json = json.JSONDecoder().raw_decode(find(r'(?s)(\{"\w+":.*)', heard.result))[0]
    return answer


class Scenario(ABC):
    prompt: str
    loses_context = False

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

    def meet(self, heard: Heard) -> tuple[str, str]:
        """A new child's role and ticket, from its prompt."""
        role = find(r"You are the ([\w-]+)\. Run", heard.everything)
        self.children[heard.conversation] = role
        self.expect("a child has our agent's instructions", "Your prompt holds a ticket" in heard.everything)
        self.expect("a child inherits no chat", SECRET not in heard.everything)
        return role, find(r"brief ([0-9a-f-]{15})", heard.everything)

    def expect_attested(self, log: str) -> None:
        self.expect(
            "the hooks attest every child",
            log.count("started (host-attested session") == len(self.children) and "SESSION_ID" not in log,
        )
        if self.host.shows_roles:
            ids = set(re.findall(r"host-attested session ([\w-]+), model [^?]", log))
            own = set(self.children) if self.host.sends_ids else {id for id in ids if sh(f"grep -rlaF {id} ~ || true")}
            self.expect("the ids and models are the host's", ids == own and len(ids) == len(self.children))
        hosts = set(re.findall(r'"hostId": ?"(\w+)"', sh("git log -p refs/delta/ledger")))
        self.expect("the record names the host", hosts == {self.host.name})

    @abstractmethod
    def supervisor(self, heard: Heard) -> Script: ...

    @abstractmethod
    def child(self, heard: Heard) -> Script: ...

    @abstractmethod
    def audit(self) -> None:
        """Looks at the repository once the host has ended."""
