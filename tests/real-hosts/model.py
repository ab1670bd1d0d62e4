"""A scripted model on loopback. Each conversation is a generator: it yields a step, and is sent what came of it."""

import json
import traceback
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread
from typing import Any, Protocol

Json = dict[str, Any]


@dataclass
class Step:
    """A tool call, or with no tool the end of a turn."""

    tool: str | None = None
    arguments: Json = field(default_factory=dict)
    text: str = ""
    fills_context: bool = False


@dataclass
class Heard:
    """What a request tells the model."""

    conversation: str
    result: str
    everything: str
    wants_summary: bool = False


Script = Generator[Step, Heard, None]


class Wire(Protocol):
    def hear(self, headers: dict[str, str], request: Json) -> Heard: ...

    def say(self, step: Step, serial: int, request: Json) -> str: ...


def strings(value: Any) -> str:
    """All the text in a JSON value."""
    if isinstance(value, dict):
        return strings([inner for key, inner in value.items() if key != "type"])
    if isinstance(value, list):
        return "\n".join(filter(None, map(strings, value)))
    return value if isinstance(value, str) else ""


def stream(*events: Json) -> str:
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


class Model:
    def __init__(self, wire: Wire, cast: Callable[[Heard], Script]) -> None:
        self.wire, self.cast = wire, cast
        self.scripts: dict[str, Script] = {}
        self.failures: list[str] = []
        self.serial = 0
        self.lock = Lock()

    def step(self, heard: Heard) -> Step:
        if heard.wants_summary:
            return Step(text="<summary>Nothing is remembered.</summary>")
        try:
            if heard.conversation in self.scripts:
                return self.scripts[heard.conversation].send(heard)
            self.scripts[heard.conversation] = self.cast(heard)
            return next(self.scripts[heard.conversation])
        except StopIteration:
            return Step(text="Finished.")
        except Exception:  # noqa: BLE001 - it is reported once the host has ended.
            self.failures.append(traceback.format_exc())
            return Step(text="The script has failed.")

    def answer(self, headers: dict[str, str], request: Json) -> str:
        self.serial += 1
        heard = self.wire.hear(headers, request)
        step = self.step(heard)
        with open("/w/model.log", "a") as log:
            print(f"{heard.conversation} <- {heard.result}\n{heard.conversation} -> {step}\n", file=log)
        return self.wire.say(step, self.serial, request)

    def serve(self) -> str:
        """Returns its address."""
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                request = json.loads(self.rfile.read(int(self.headers["content-length"])))
                if "count" in self.path:
                    return self.send_error(404)
                with model.lock:
                    body = model.answer({key.lower(): value for key, value in self.headers.items()}, request).encode()
                self.send_response(200)
                self.send_header("content-type", "text/event-stream")
                self.send_header("content-length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        Thread(target=server.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"
