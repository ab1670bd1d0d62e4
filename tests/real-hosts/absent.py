"""A colleague has the committed hooks, and not the program."""

import os
import shutil

from hosts import REPO, Host
from model import Heard, Script
from scenario import Scenario


class Absent(Scenario):
    prompt = "Add two files."

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        os.environ["PATH"] = os.environ["PATH"].removeprefix("/opt/bin:")
        assert shutil.which("git-delta-team") is None

    def supervisor(self, heard: Heard) -> Script:
        yield self.host.shell("echo x > by-shell.txt")
        yield self.host.write("by-tool.txt", "x\n")

    def child(self, heard: Heard) -> Script:
        raise AssertionError("no child is started")

    def audit(self) -> None:
        self.expect("the shell works", (REPO / "by-shell.txt").exists())
        self.expect("the file tool works", (REPO / "by-tool.txt").exists())
