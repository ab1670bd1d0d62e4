"""Each host: how it is started, how it talks to its model, and what its tools are called."""

import json
import os
import shlex
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Generator
from pathlib import Path
from typing import ClassVar

from model import Heard, Json, Step, stream, strings

REPO = Path("/w/repo")
MAIN = "supervisor"
CLAUDE = "/opt/node_modules/@anthropic-ai/claude-code-linux-x64/claude"


class Host(ABC):
    name: str
    shows_roles = True
    hooks_compaction = True
    is_sandboxed = False
    supervises_by_shell = False
    # Its requests to the model have the id that its hooks give a child.
    sends_ids = True
    # Other hosts that the project is set up for.
    idle_hosts: tuple[str, ...] = ()

    def set_up(self) -> str:
        return f"git-delta-team init --host {self.name}"

    def spawn_call(self, turn: Json) -> Json:
        [call] = turn["spawnCalls"]
        assert call["host"] == self.name, call
        return call

    @abstractmethod
    def run(self, address: str, prompt: str, sessions: int) -> None:
        """Gives the prompt to so many sessions, one after the other."""

    @abstractmethod
    def hear(self, headers: dict[str, str], request: Json) -> Heard: ...

    @abstractmethod
    def say(self, step: Step, serial: int, request: Json) -> str: ...

    @abstractmethod
    def shell(self, command: str) -> Step: ...

    @abstractmethod
    def write(self, path: str, text: str) -> Step: ...

    @abstractmethod
    def tool(self, name: str, arguments: Json) -> Step:
        """A call to our MCP server."""

    def spawn(self, call: Json) -> Generator[Step, Heard, None]:
        """Starts a child, and waits for it."""
        yield Step(call["tool"], call["arguments"])

    def finish(self, text: str) -> Step:
        return Step(text=text)

    def compact(self) -> Step:
        """The step after which the supervisor's context is compacted."""
        return Step(text="Pausing here.")

    def start(self, command: list[str], environment: dict[str, str]) -> None:
        with open("/w/host.log", "a") as log:
            subprocess.run(
                command, cwd=REPO, env=os.environ | environment, stdout=log, stderr=log, timeout=600, check=True
            )


class Claude(Host):
    name = "claude"
    supervises_by_shell = True
    server = "mcp__delta__"
    approved = ("mcp__delta__prepare", "mcp__delta__plan_start")
    mode: ClassVar[dict[str, str]] = {}

    def run(self, address: str, prompt: str, sessions: int) -> None:
        quiet = [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_TELEMETRY",
            "DISABLE_AUTOUPDATER",
            "DISABLE_ERROR_REPORTING",
        ]
        environment = {"ANTHROPIC_BASE_URL": address, "ANTHROPIC_API_KEY": "dummy"} | dict.fromkeys(quiet, "1")
        session = "5e551011-0000-4000-8000-000000000007"
        # The trust dialog's answer. With it the project's allow-list holds, and the rest stands for a user's approvals.
        (Path.home() / ".claude.json").write_text(
            json.dumps({"projects": {str(REPO): {"hasTrustDialogAccepted": True}}})
        )
        commands = [
            "git",
            "echo",
            "git-delta-team witness",
            "git-delta-team rule",
            "git-delta-team conclude",
        ]
        approved = [*self.approved, *(f"Bash({command}:*)" for command in commands)]
        resumed = ["--resume", session]
        later = [["/compact", *resumed], ["Carry on.", *resumed], [prompt]] if sessions > 1 else []
        for words in [[prompt, "--session-id", session], *later]:
            command = [CLAUDE, "-p", *words]
            self.start(
                command + ["--permission-mode", "acceptEdits", "--allowedTools", *approved], environment | self.mode
            )

    def hear(self, headers: dict[str, str], request: Json) -> Heard:
        last = [message for message in request["messages"] if message["role"] == "user"][-1]["content"]
        results = [part["content"] for part in last if isinstance(part, dict) and part["type"] == "tool_result"]
        conversation = headers.get("x-claude-code-agent-id", MAIN)
        # The notice that a child has ended has a summary too.
        wants_summary = "<summary>" in strings(last) and "<task-notification>" not in strings(last)
        return Heard(conversation, strings(results or last), strings(request), wants_summary)

    def say(self, step: Step, serial: int, request: Json) -> str:
        block: Json = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": step.text}
        if step.tool:
            block = {"type": "tool_use", "id": f"toolu_{serial}", "name": step.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        usage = {"input_tokens": 10, "output_tokens": 5}
        message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": request["model"]}
        return stream(
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {
                "type": "message_delta",
                "delta": {"stop_reason": "tool_use" if step.tool else "end_turn"},
                "usage": usage,
            },
            {"type": "message_stop"},
        )

    def shell(self, command: str) -> Step:
        return Step("Bash", {"command": command})

    def write(self, path: str, text: str) -> Step:
        return Step("Write", {"file_path": str(REPO / path), "content": text})

    def tool(self, name: str, arguments: Json) -> Step:
        return Step(f"{self.server}{name}", arguments)


class ClaudePlugin(Claude):
    """With no file in the project, and with every child in the background, as in a terminal."""

    server = "mcp__plugin_git-delta_delta__"
    approved = ("mcp__plugin_git-delta_delta", "Bash(git-delta-team:*)")
    mode: ClassVar[dict[str, str]] = {"CLAUDE_CODE_FORK_SUBAGENT": "1"}

    def set_up(self) -> str:
        return f"""export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1; {CLAUDE} plugin validate /opt/marketplace
                   {CLAUDE} plugin marketplace add /opt/marketplace; {CLAUDE} plugin install git-delta@git-delta"""

    def spawn(self, call: Json) -> Generator[Step, Heard, None]:
        launched = yield Step(call["tool"], call["arguments"])
        assert "launched" in launched.result, launched.result
        yield Step(text="Waiting to be told that it has ended.")


class Codex(Host):
    name = "codex"
    is_sandboxed = True

    def run(self, address: str, prompt: str, sessions: int) -> None:
        config = Path.home() / ".codex/config.toml"
        config.parent.mkdir()
        config.write_text(f"""
            model_provider = "scripted"
            approval_policy = "never"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features = {{ plugins = false, apps = false }}
            projects."{REPO}".trust_level = "trusted"
            [model_providers.scripted]
            name = "scripted"
            base_url = "{address}/v1"
            wire_api = "responses"
            env_key = "KEY"
        """)
        program = "/opt/node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex"
        # A user approves the hooks in /hooks, which a headless run does not have.
        command = [program, "exec", "-s", "workspace-write", "--dangerously-bypass-hook-trust", prompt]
        for _ in range(sessions):
            self.start(command, {"KEY": "dummy"})

    def hear(self, headers: dict[str, str], request: Json) -> Heard:
        turn = json.loads(headers["x-codex-turn-metadata"])
        conversation = MAIN if turn["thread_id"] == turn["session_id"] else turn["thread_id"]
        latest: list[Json] = []
        for item in request["input"]:
            is_own = item.get("role") == "assistant" or item.get("type", "").endswith("_call")
            latest = [] if is_own else latest + [item]
        result = strings([item.get("output", item.get("content")) for item in latest])
        return Heard(conversation, result, strings(request), turn.get("request_kind") == "compaction")

    def say(self, step: Step, serial: int, request: Json) -> str:
        item: Json = {"type": "message", "role": "assistant", "id": f"msg_{serial}"}
        item["content"] = [{"type": "output_text", "text": step.text}]
        if step.tool == "exec":
            item = {"type": "custom_tool_call", "call_id": f"call_{serial}", "name": "exec", "input": step.text}
        elif step.tool:
            item = {"type": "function_call", "call_id": f"call_{serial}", "namespace": "collaboration"}
            item |= {"name": step.tool, "arguments": json.dumps(step.arguments)}
        tokens = 900_000 if step.fills_context else 10
        usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
        return stream(
            {"type": "response.created", "response": {"id": f"resp_{serial}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{serial}", "usage": usage}},
        )

    def shell(self, command: str) -> Step:
        return Step("exec", text=f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)")

    def write(self, path: str, text: str) -> Step:
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
        return Step("exec", text=f"text(await tools.apply_patch({json.dumps(patch)}))")

    def tool(self, name: str, arguments: Json) -> Step:
        return Step("exec", text=f"text((await tools.mcp__delta__{name}({json.dumps(arguments)})).structuredContent)")

    def spawn(self, call: Json) -> Generator[Step, Heard, None]:
        yield Step(call["tool"], call["arguments"])
        yield Step("wait_agent", {"timeout_ms": 300_000})

    def compact(self) -> Step:
        return Step("exec", text="text('')", fills_context=True)


class Gemini(Host):
    name = "gemini"
    shows_roles = False
    hooks_compaction = False

    def run(self, address: str, prompt: str, sessions: int) -> None:
        home = Path.home() / ".gemini"
        home.mkdir()
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        (home / "settings.json").write_text(json.dumps(settings))
        # A project's agents wait for the user to acknowledge them, which a headless run cannot. The user's own do not.
        subprocess.run(["cp", "-r", REPO / ".gemini/agents", home], check=True)
        environment = {
            "GOOGLE_GEMINI_BASE_URL": address,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        command = shlex.split(
            "node /opt/node_modules/@google/gemini-cli/bundle/gemini.js -m gemini-2.5-pro --approval-mode yolo -p"
        )
        for _ in range(sessions):
            self.start(command + [prompt], environment)

    def hear(self, headers: dict[str, str], request: Json) -> Heard:
        is_child = "complete_task" in strings(request.get("tools"))
        conversation = strings(request["contents"][0]).split(" brief ")[-1][:15] if is_child else MAIN
        result = strings(request["contents"][-1]["parts"])
        # It gives a tool's refusal as JSON inside a sentence.
        _, is_refusal, response = result.partition(" with response: ")
        return Heard(
            conversation,
            strings(json.JSONDecoder().raw_decode(response)[0]) if is_refusal else result,
            strings(request),
        )

    def say(self, step: Step, serial: int, request: Json) -> str:
        part = {"functionCall": {"name": step.tool, "args": step.arguments}} if step.tool else {"text": step.text}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
        return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"

    def shell(self, command: str) -> Step:
        return Step("run_shell_command", {"command": command})

    def write(self, path: str, text: str) -> Step:
        return Step("write_file", {"file_path": str(REPO / path), "content": text})

    def tool(self, name: str, arguments: Json) -> Step:
        return Step(f"mcp_delta_{name}", arguments)

    def finish(self, text: str) -> Step:
        return Step("complete_task", {"result": text})
