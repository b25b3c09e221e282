"""Checks the project's sources, with warnings as errors. Run it as `./dev lint [FILE...]`.

clang-tidy is slow, so a source file is skipped if it has passed before with the same command,
configuration and contents, those of its headers included. Headers are checked through the source
files that include them.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CLANG_FORMAT = "clang-format-22"
CLANG_TIDY = "clang-tidy-22"
PLUGIN_SOURCE = ROOT / "tools/tidy_scope.cpp"
PLUGIN = BUILD / "lib/libbraze_tidy_scope.so"
JOBS = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Unit:
    """A source file, and how the build compiles it."""

    source: Path
    command: str

    @property
    def object_file(self) -> str:
        words = shlex.split(self.command)
        return words[words.index("-o") + 1]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def check(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT, check=False).returncode == 0


def project_files() -> list[Path]:
    names = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return [ROOT / name for name in names.split("\0") if (ROOT / name).is_file()]


def is_shell_script(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.readline(32).startswith((b"#!/bin/bash", b"#!/bin/sh"))


def build(targets: list[str]) -> bool:
    command = ["cmake", "--build", "--preset", "default", "--parallel", str(JOBS), "--target"]
    return subprocess.run([*command, *targets], cwd=ROOT, check=False).returncode == 0


def without_root(text: str) -> bytes:
    """Lets every checkout of the same contents share one record of passes."""
    return text.replace(str(ROOT), "").encode(errors="surrogateescape")


@functools.cache
def digest(file: Path) -> bytes:
    return hashlib.sha256(without_root(file.read_text(errors="surrogateescape"))).digest()


@functools.cache
def resolve(dependency: str) -> Path:
    return (BUILD / dependency.strip()).resolve()


@functools.cache
def tidy_version() -> bytes:
    lines = output_of(CLANG_TIDY, "--version").splitlines()
    return "".join(line for line in lines if "version" in line).encode()


def fingerprint(unit: Unit) -> str:
    """Covers everything that clang-tidy's verdict depends on. The unit must have been built."""
    listing = output_of("ninja", "-C", BUILD, "-t", "deps", unit.object_file).splitlines()
    included = {resolve(line) for line in listing if line.startswith("    ")}
    if unit.source not in included:
        sys.exit(f"lint: the build does not know what {unit.source} includes")
    configurations = (folder / ".clang-tidy" for folder in unit.source.parents)
    inputs = included | {PLUGIN_SOURCE} | {file for file in configurations if file.exists()}
    # A precompiled header holds paths. The headers that it is made from are listed as well.
    digests = sorted(digest(file) for file in inputs if file.suffix != ".pch")
    parts = [tidy_version(), without_root(unit.command), *digests]
    return hashlib.sha256(b"".join(parts)).hexdigest()


def tidy(unit: Unit, cache: Path) -> bool:
    record = cache / fingerprint(unit)
    if record.exists():
        return True
    command = [CLANG_TIDY, "--quiet", f"--load={PLUGIN}", "-p", str(BUILD), str(unit.source)]
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    if result.returncode == 0:
        record.touch()
    report = "passed" if result.returncode == 0 else f"FAILED\n{result.stdout or result.stderr}"
    print(f"clang-tidy {unit.source.relative_to(ROOT)}: {report}", flush=True)
    return result.returncode == 0


def tidy_all(sources: list[Path], cache: Path) -> bool:
    if not sources:
        return True
    if not build(["build.ninja"]):
        return False
    database = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in database}
    strays = [source for source in sources if source not in commands]
    for source in strays:
        print(f"lint: {source} belongs to no CMake target, so clang-tidy cannot check it")
    units = [Unit(source, commands[source]) for source in sources if source in commands]
    # Building makes the generated and precompiled headers, and records what each file includes.
    if not units or not build(["braze_tidy_scope", *(unit.object_file for unit in units)]):
        return False
    cache.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(JOBS) as pool:
        verdicts = list(pool.map(functools.partial(tidy, cache=cache), units))
    return all(verdicts) and not strays


def check_types(files: list[Path]) -> bool:
    """The package is checked in the build folder, where its extension module has a stub."""
    package = [file for file in files if file.is_relative_to(ROOT / "python")]
    scripts = [f for f in files if f not in package and not f.is_relative_to(ROOT / "tests/python")]
    if package and not build(["braze_python_stub"]):
        return False
    mypy = ["mypy", "--no-error-summary"]
    with_numpy = ["--python-executable", str(BUILD / "python-environment/bin/python")]
    in_build = ["env", f"MYPYPATH={BUILD / 'python'}", *mypy, *with_numpy]
    return all([check(mypy, scripts), not package or check(in_build, [BUILD / "python/braze"])])


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="where passes are recorded")
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders; by default, all")
    arguments = parser.parse_args()
    for path in arguments.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")
    chosen = [path.resolve() for path in arguments.paths] or [ROOT]
    files = [file for file in project_files() if any(map(file.is_relative_to, chosen))]

    def ending_in(*suffixes: str) -> list[Path]:
        return [file for file in files if file.suffix in suffixes]

    verdicts = {
        "clang-format": check(
            [CLANG_FORMAT, "--dry-run", "--Werror"], ending_in(".c", ".h", ".cpp")
        ),
        "ruff format": check(["ruff", "format", "--quiet", "--diff"], ending_in(".py")),
        "ruff": check(["ruff", "check", "--quiet"], ending_in(".py")),
        "mypy": check_types(ending_in(".py")),
        "shellcheck": check(["shellcheck"], [file for file in files if is_shell_script(file)]),
        "clang-tidy": tidy_all(ending_in(".cpp"), arguments.cache),
    }
    failed = [name for name, passed in verdicts.items() if not passed]
    print(f"lint: failed {', '.join(failed)}" if failed else f"lint: {len(files)} files are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
