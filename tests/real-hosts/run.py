#!/usr/bin/env python3
"""Runs each scenario inside each real agent host, against a scripted model.

Each host is a pinned copy from npm. It runs in namespaces of its own, with loopback as its only network, an empty
environment, a scratch home and a dummy key. Where that isolation can't be had, no host is started.
"""

import argparse
import itertools
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGES = [
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "@earendil-works/pi-coding-agent@1.10.0",
    "opencode-ai@1.19.5",
    "@github/copilot@1.0.102",
]
HOSTS = ["claude", "claude-plugin", "codex", "gemini", "pi", "opencode", "copilot", "copilot-borrowing"]
SCENARIOS = ["delivery", "lanes", "absent"]
# Copilot CLI will not start without some certificate, though it reaches nobody.
CERTIFICATES = Path("/etc/ssl/certs/ca-certificates.crt")
# Codex ships bubblewrap, so nothing else need be installed.
BWRAP = "node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/codex-resources/bwrap"


def install(folder: Path) -> None:
    stamp, wanted = folder / "installed", " ".join(PACKAGES)
    if not stamp.exists() or stamp.read_text() != wanted:
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            ["npm", "install", "--ignore-scripts", "--save-exact", "--prefix", folder, *PACKAGES], check=True
        )
        stamp.write_text(wanted)


def isolated(packages: Path, program: Path, scratch: Path, command: list[str]) -> list[str]:
    """The command in a root that has the system's programs, and none of this machine's settings."""
    for name in ["home", "etc", "tmp"]:
        (scratch / name).mkdir(exist_ok=True)
    (scratch / "etc/passwd").write_text(f"tester:x:{os.getuid()}:{os.getgid()}::/w/home:/bin/bash\n")
    (scratch / "etc/ssl/certs").mkdir(parents=True, exist_ok=True)
    shutil.copy(CERTIFICATES, scratch / "etc/ssl/certs")
    (scratch / "etc/hosts").write_text("127.0.0.1 localhost\n")
    node = Path(shutil.which("node") or "node").resolve()
    mounts = {
        "/usr": Path("/usr"),
        "/etc": scratch / "etc",
        "/opt/node_modules": packages / "node_modules",
        "/opt/test": HERE,
        "/opt/marketplace/.claude-plugin": HERE.parents[1] / ".claude-plugin",
        "/opt/marketplace/hooks": HERE.parents[1] / "hooks",
        "/opt/bin/git-delta-team": program,
        "/opt/node/bin/node": node,
        "/opt/node/lib": node.parents[1] / "lib",
    }
    words = [str(packages / BWRAP), "--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent"]
    words += ["--proc", "/proc", "--dev", "/dev", "--bind", str(scratch), "/w", "--bind", str(scratch / "tmp"), "/tmp"]
    words += [word for inner, outer in mounts.items() for word in ["--ro-bind", str(outer), inner]]
    words += [word for name in ["bin", "lib", "lib64"] for word in ["--symlink", f"usr/{name}", f"/{name}"]]
    words += ["--setenv", "HOME", "/w/home", "--setenv", "PATH", "/opt/bin:/opt/node/bin:/usr/bin", "--chdir", "/w"]
    return words + command


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the git-delta-team to test")
    parser.add_argument("--host", action="append", choices=HOSTS, help="run only this one")
    parser.add_argument("--scenario", action="append", choices=SCENARIOS, help="run only this one")
    parser.add_argument("--packages", type=Path, default=HERE.parents[1] / "target/real-hosts", help="where to install")
    arguments = parser.parse_args()
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        sys.exit("The hosts can be isolated only on x86-64 Linux, so none was started.")
    if not arguments.program.is_file():
        sys.exit(f"{arguments.program} is not there. Build it with `cargo build --release`.")
    node = subprocess.run(["node", "-p", "process.versions.node"], check=True, capture_output=True, text=True).stdout
    if [int(part) for part in node.split(".")[:2]] < [22, 19]:
        sys.exit(f"Pi needs Node 22.19, and the one on the PATH is {node.strip()}.")
    packages, program = arguments.packages.resolve(), arguments.program.resolve()
    install(packages)

    failed = False
    for host, scenario in itertools.product(arguments.host or HOSTS, arguments.scenario or SCENARIOS):
        scratch = Path(tempfile.mkdtemp(prefix=f"git-delta-{host}-"))
        if subprocess.run(isolated(packages, program, scratch, ["true"]), env={}, check=False).returncode != 0:
            sys.exit("This machine gives no private namespaces, so no host was started.")
        command = isolated(packages, program, scratch, ["python3", "-B", "/opt/test/inside.py", host, scenario])
        if subprocess.run(command, env={}, stdin=subprocess.DEVNULL, check=False).returncode == 0:
            shutil.rmtree(scratch)
        else:
            print(f"{host} {scenario}: FAILED. Its repository and the model's log are in {scratch}.")
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
