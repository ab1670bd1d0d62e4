"""The hosts that talk to their model through chat completions."""

import json
import re
from pathlib import Path

from hosts import MAIN, REPO, Host
from model import Heard, Json, Step, strings

MODEL = "scripted"


def configure(path: str, settings: Json) -> None:
    file = Path.home() / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(settings))


class ChatHost(Host):
    sends_ids = False
    supervises_by_shell = True
    server: str

    def hear(self, headers: dict[str, str], request: Json) -> Heard:
        messages = request["messages"]
        prompt = strings(next(message for message in messages if message["role"] == "user"))
        ticket = re.search(r"You are the [\w-]+\. Run `git-delta-team brief ([0-9a-f-]{15})", prompt)
        latest: list[Json] = []
        for message in messages:
            # Copilot CLI tells of a child's end by a call that it makes in the model's name.
            is_own = message["role"] == "assistant" and "read_agent" not in strings(message.get("tool_calls"))
            latest = [] if is_own else [*latest, message.get("content")]
        # A request for a title or a summary offers no tools.
        return Heard(ticket[1] if ticket else MAIN, strings(latest), strings(request), not request.get("tools"))

    def say(self, step: Step, serial: int, request: Json) -> str:
        delta: Json = {"role": "assistant", "content": step.text}
        if step.tool:
            function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
            delta["tool_calls"] = [{"index": 0, "id": f"call_{serial}", "type": "function", "function": function}]
        tokens = 99_000 if step.fills_context else 10
        usage = {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
        chunk = {"id": f"chat_{serial}", "object": "chat.completion.chunk", "created": 1, "model": request["model"]}
        end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if step.tool else "stop"}
        chunks = [chunk | {"choices": [{"index": 0, "delta": delta}]}, chunk | {"choices": [end], "usage": usage}]
        return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])

    def shell(self, command: str) -> Step:
        return Step("bash", {"command": command, "description": "Run it"})

    def tool(self, name: str, arguments: Json) -> Step:
        return Step(f"{self.server}{name}", arguments)

    def compact(self) -> Step:
        return Step("bash", self.shell("true").arguments, fills_context=True)


class Pi(ChatHost):
    name = "pi"
    server = "mcp__delta__"

    def run(self, address: str, prompt: str, sessions: int) -> None:
        provider = {"baseUrl": f"{address}/v1", "api": "openai-completions", "apiKey": "dummy"}
        models = [{"id": "not-the-supervisors"}, {"id": MODEL, "contextWindow": 100_000}]
        configure(".pi/agent/models.json", {"providers": {"mock": provider | {"models": models}}})
        configure(".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
        program = ["node", "/opt/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js"]
        for _ in range(sessions):
            self.start([*program, "--approve", "--model", f"mock/{MODEL}", "-p", prompt], {"PI_OFFLINE": "1"})

    def shell(self, command: str) -> Step:
        return Step("bash", {"command": command})

    def write(self, path: str, text: str) -> Step:
        return Step("write", {"path": path, "content": text})


class OpenCode(ChatHost):
    name = "opencode"
    server = "delta_"

    def run(self, address: str, prompt: str, sessions: int) -> None:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{address}/v1", "apiKey": "dummy"},
            "models": {MODEL: {"limit": {"context": 100_000, "output": 4_000}}},
        }
        settings = {"model": f"mock/{MODEL}", "provider": {"mock": provider}, "compaction": {"tail_turns": 0}}
        configure(".config/opencode/opencode.json", settings | {"autoupdate": False})
        environment = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true", "PWD": str(REPO)}
        for _ in range(sessions):
            self.start(["/opt/node_modules/opencode-linux-x64/bin/opencode", "run", prompt], environment)

    def write(self, path: str, text: str) -> Step:
        return Step("write", {"filePath": str(REPO / path), "content": text})


class Copilot(ChatHost):
    name = "copilot"
    server = "delta-"
    hooks_compaction = False
    idle_hosts = ("claude",)

    def set_up(self) -> str:
        """With Claude Code's files too, so that each event comes twice."""
        return "git-delta-team init --host copilot,claude"

    def spawn_call(self, turn: Json) -> Json:
        return next(call for call in turn["spawnCalls"] if call["host"] == self.name)

    def run(self, address: str, prompt: str, sessions: int) -> None:
        configure(".copilot/config.json", {"trustedFolders": [str(REPO)]})
        environment = {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{address}/v1", "COPILOT_MODEL": MODEL}
        for _ in range(sessions):
            self.start(
                ["/opt/node_modules/@github/copilot-linux-x64/copilot", "-p", prompt, "--allow-all-tools"], environment
            )

    def write(self, path: str, text: str) -> Step:
        return Step("create", {"path": str(REPO / path), "file_text": text})


class CopilotBorrowing(Copilot):
    """In a project that is set up only for Claude Code."""

    def set_up(self) -> str:
        return "git-delta-team init --host claude"

    def spawn_call(self, turn: Json) -> Json:
        given = turn["spawnCalls"][0]["arguments"]
        arguments = {"name": turn["ticket"], "description": given["description"], "prompt": given["prompt"]}
        return {"tool": "task", "arguments": arguments | {"agent_type": given["subagent_type"], "mode": "sync"}}
