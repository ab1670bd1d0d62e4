"""Packs a built program as a wheel and as an npm package, for the platform that this runs on.

Neither holds any Python or JavaScript: hooks start the program too often to wait for an interpreter.
"""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

SOURCE = Path(__file__).resolve().parent.parent
CRATE = tomllib.loads((SOURCE / "Cargo.toml").read_text(encoding="utf-8"))
NAME: str = CRATE["package"]["name"]
VERSION: str = CRATE["package"]["version"]
DESCRIPTION: str = CRATE["package"]["description"]
LICENSE: str = CRATE["package"]["license"]
COMMANDS: list[str] = [binary["name"] for binary in CRATE["bin"]]
LICENSE_FILES = sorted(SOURCE.glob("LICENSE-*"))
MAN_PAGES = "share/man/man1"


@dataclass(frozen=True)
class Platform:
    """An operating system and a processor, as npm and as a wheel name them."""

    os: str
    cpu: str
    wheel_tag: str
    # The tool that corrects the tag, by reading the oldest glibc or macOS that the program runs on.
    retag: tuple[str, ...] = ()
    exe_suffix: str = ""


# With no patcher, a program that needs a library from outside the manylinux set is refused.
AUDITWHEEL = ("auditwheel", "repair", "--patcher=none")
DELOCATE = ("delocate.cmd.delocate_wheel",)
PLATFORMS = {
    "Linux x86_64": Platform("linux", "x64", "linux_x86_64", AUDITWHEEL),
    "Linux aarch64": Platform("linux", "arm64", "linux_aarch64", AUDITWHEEL),
    "Darwin x86_64": Platform("darwin", "x64", "macosx_10_12_x86_64", DELOCATE),
    "Darwin arm64": Platform("darwin", "arm64", "macosx_11_0_arm64", DELOCATE),
    "Windows AMD64": Platform("win32", "x64", "win_amd64", exe_suffix=".exe"),
}


def run(*words: str | Path) -> str:
    """Returns a command's output. If it fails, shows what it said and exits."""
    try:
        done = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace", check=False)
    except OSError as error:
        sys.exit(f"Cannot run {words[0]}: {error.strerror}.")
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}This failed: {' '.join(map(str, words))}")
    return done.stdout.strip()


def copy(source: Path, destination: Path, mode: int = 0o644) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)
    destination.chmod(mode)


def write_lines(file: Path, *lines: str) -> None:
    file.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def pack_wheel(program: Path, target: Platform, scratch: Path) -> Path:
    version = Version(VERSION)
    stem = f"{NAME.replace('-', '_')}-{version}"
    tree = scratch / "wheel"
    data, info = tree / f"{stem}.data", tree / f"{stem}.dist-info"

    # A wheel cannot hold a link, so it has the small launcher that was built beside the program.
    for command in COMMANDS:
        name = command + target.exe_suffix
        copy(program.with_name(name), data / "scripts" / name, 0o755)
    run(program, "man", "--output", data / "data" / MAN_PAGES)
    for file in LICENSE_FILES:
        copy(file, info / "licenses" / file.name)
    write_lines(
        info / "METADATA",
        "Metadata-Version: 2.4",
        f"Name: {NAME}",
        f"Version: {version}",
        f"Summary: {DESCRIPTION}",
        f"License-Expression: {LICENSE}",
        *(f"License-File: {file.name}" for file in LICENSE_FILES),
    )
    write_lines(
        info / "WHEEL",
        "Wheel-Version: 1.0",
        f"Generator: {NAME}",
        "Root-Is-Purelib: false",
        f"Tag: py3-none-{target.wheel_tag}",
    )

    run(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", scratch)
    [wheel] = scratch.glob("*.whl")
    if target.retag:
        run(sys.executable, "-m", *target.retag, "--wheel-dir", scratch / "retagged", wheel)
        [wheel] = scratch.glob("retagged/*.whl")
    return wheel


def pack_npm(program: Path, target: Platform, scratch: Path) -> Path:
    tree = scratch / "npm"
    binary = f"bin/{NAME}{target.exe_suffix}"

    copy(program, tree / binary, 0o755)
    run(program, "man", "--output", tree / MAN_PAGES)
    for file in LICENSE_FILES:
        copy(file, tree / file.name)
    manifest = {
        "name": NAME,
        "version": VERSION,
        "description": DESCRIPTION,
        "license": LICENSE,
        # Every platform's package has this name and version, so no registry could hold more than one.
        "private": True,
        "os": [target.os],
        "cpu": [target.cpu],
        "bin": dict.fromkeys(COMMANDS, binary),
        "man": sorted(f"{MAN_PAGES}/{page.name}" for page in (tree / MAN_PAGES).iterdir()),
    }
    if target.os == "linux":
        manifest["libc"] = ["glibc"]
    write_lines(tree / "package.json", json.dumps(manifest, indent=2))

    # On Windows it is npm.cmd, which only a search of the PATH finds.
    npm = shutil.which("npm") or "npm"
    run(npm, "pack", tree, "--offline", "--pack-destination", scratch, "--cache", scratch / "npm-cache")
    [package] = scratch.glob("*.tgz")
    return package.rename(scratch / f"{NAME}-{VERSION}-npm-{target.os}-{target.cpu}.tgz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help=f"a built {NAME}, with its launcher beside it")
    parser.add_argument("folder", type=Path, help="where the two packages go")
    arguments = parser.parse_args()

    machine = f"{platform.system()} {platform.machine()}"
    target = PLATFORMS.get(machine)
    if target is None:
        sys.exit(f"There is no package for {machine}. Add it to PLATFORMS, or use `cargo install`.")
    program = arguments.program.with_suffix(target.exe_suffix) if target.exe_suffix else arguments.program
    program = program.resolve()
    version = run(program, "--version")
    if version.split()[-1:] != [VERSION]:
        sys.exit(f"{program} says {version!r}, and Cargo.toml says {VERSION}. Build it from this checkout.")

    arguments.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for pack in (pack_wheel, pack_npm):
            package = pack(program, target, Path(scratch))
            print(f"{package.name}: {package.stat().st_size / 1e6:.1f} MB")
            shutil.copy(package, arguments.folder)


if __name__ == "__main__":
    main()
