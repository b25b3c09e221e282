"""Installs braze, moves the installation, and uses it as the manual says.

usage: install_test.py BUILD_FOLDER LIBDIR
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
PAGES = [ROOT / "docs/tutorial.md", ROOT / "README.md"]
EXAMPLES = ["example-detector", "example-dumps", "example-engine"]

BUILD, LIBDIR = sys.argv[1:]
scratch = tempfile.TemporaryDirectory(prefix="braze-test-")
WORK = Path(scratch.name).resolve()
PREFIX = WORK / "moved"
LIBRARIES = PREFIX / LIBDIR
CONSUMER = WORK / "consumer"


def run(*command: str | Path, **environment: str) -> str:
    """Returns what the command prints, which must succeed."""
    result = subprocess.run(
        command, cwd=WORK, env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, f"{command} failed:\n{result.stdout}{result.stderr}"
    return result.stdout


def blocks(page: Path, language: str) -> str:
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S))


def without_places(text: str) -> str:
    """Drops the file and line that end an error, which depend on where the program is saved."""
    return re.sub(r"\(at .*:\d+\)", "(at)", text)


def program_of(page: Path) -> Path:
    """A page's code is one program, or else includes and then the statements of its main."""
    code = blocks(page, "cpp")
    if "int main(" not in code:
        includes = "".join(re.findall(r"^#include.*\n", code, re.M))
        code = includes + "int main() {\n" + re.sub(r"(?m)^#include.*\n", "", code) + "}\n"
    source = WORK / f"{page.stem.lower()}.cpp"
    source.write_text(code)
    return source


def setUpModule() -> None:
    unittest.addModuleCleanup(scratch.cleanup)
    run("cmake", "--install", BUILD, "--prefix", WORK / "installed")
    (WORK / "installed").rename(PREFIX)
    programs = [program_of(page) for page in PAGES]
    settings = [f"-DCMAKE_PREFIX_PATH={PREFIX}", f"-DPROGRAMS={';'.join(map(str, programs))}"]
    run("cmake", "-GNinja", "-S", HERE / "consumer", "-B", CONSUMER, *settings, CXX="g++")
    run("cmake", "--build", CONSUMER, "--target", "all", *EXAMPLES)


class Installed(unittest.TestCase):
    def test_pages_print_what_they_show(self) -> None:
        for page in PAGES:
            with self.subTest(page.name):
                # A program needs no compiler, or any other tool, once it is built.
                printed = without_places(run(CONSUMER / page.stem.lower(), PATH=""))
                self.assertEqual(printed, without_places(blocks(page, "output")))

    def test_examples_pass_their_own_checks(self) -> None:
        for example in EXAMPLES:
            run(CONSUMER / "examples" / example)

    def test_another_llvm_works_in_the_same_program(self) -> None:
        printed = run(CONSUMER / "beside_llvm")
        self.assertRegex(printed, r"(?s)^f32\[\] 5\n.*cannot be read.*ModuleID = 'theirs'")

    def test_pkg_config_serves_clang(self) -> None:
        search = str(LIBRARIES / "pkgconfig")
        flags = run("pkg-config", "--cflags", "--libs", "braze-onnx", PKG_CONFIG_PATH=search)
        strict = ["-std=c++20", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        run("clang++-22", *strict, program_of(PAGES[0]), *shlex.split(flags), "-o", "by-clang")
        printed = run(WORK / "by-clang", LD_LIBRARY_PATH=str(LIBRARIES))
        self.assertEqual(printed, run(CONSUMER / PAGES[0].stem.lower()))

    def test_the_command_finds_the_installed_libraries(self) -> None:
        self.assertIn("version", run(PREFIX / "bin/braze", "info"))
        found = re.findall(r"libbraze\S* => (\S+)", run("ldd", PREFIX / "bin/braze"))
        self.assertEqual([Path(path).resolve().parent for path in found], [LIBRARIES] * 2)

    def test_a_c_project_exports_a_model_as_it_builds(self) -> None:
        model, photograph, build = WORK / "my net.onnxtxt", WORK / "green.ppm", WORK / "deploy"
        photograph.write_bytes(b"P6 300 200 255\n" + bytes([10, 250, 90]) * 300 * 200)
        (WORK / "labels.txt").write_bytes(b"red\r\ngreen\r\nblue\r\n")
        settings = [f"-DCMAKE_PREFIX_PATH={PREFIX}", f"-DMODEL={model}", "-DDIMS=batch=1"]
        for last, order in (
            ("Identity", ["green", "blue", "red"]),
            ("Neg", ["red", "blue", "green"]),
        ):
            model.write_text(
                '<ir_version: 8, opset_import: ["" : 17]> '
                "colours (float[batch, 3, 224, 224] x) => (float[batch, 3] y) {"
                f"means = ReduceMean<axes = [2, 3], keepdims = 0>(x) y = {last}(means) }}"
            )
            run("cmake", "-GNinja", "-S", ROOT / "examples/deploy", "-B", build, *settings)
            run("cmake", "--build", build)
            printed = run(
                build / "classify", build / "net-export/net.weights", photograph, "labels.txt"
            )
            self.assertEqual(printed.split()[1::2], order)
        self.assertNotRegex(run("ldd", build / "classify"), r"libbraze|libstdc\+\+")

    def test_the_notices_of_what_is_linked_in_come_along(self) -> None:
        notices = PREFIX / "share/doc/braze/notices"
        self.assertIn("LLVM Exceptions", (notices / "llvm-22-dev").read_text())
        self.assertIn("Version 2.0, January 2004", (notices / "Apache-2.0").read_text())

    def test_only_the_api_is_exported(self) -> None:
        api = re.compile(r"((typeinfo( name)?|vtable) for )?braze::")
        layers = "codegen|compiler|frontend|importer|ir|passes|runtime"
        internal = re.compile(rf"\bbraze::({layers})::|llvm|mlir")
        for library in ["libbraze.so", "libbraze_onnx.so"]:
            names = run("nm", "-DCj", "--defined-only", LIBRARIES / library).splitlines()
            self.assertTrue(names)
            strays = [n for n in names if not api.match(n) or internal.search(n.partition("(")[0])]
            self.assertEqual(strays, [])

    def test_the_core_library_needs_neither_llvm_nor_protobuf(self) -> None:
        needed = re.findall(r"^\s*(\S+)", run("ldd", LIBRARIES / "libbraze.so"), re.M)
        self.assertNotRegex(" ".join(needed), "LLVM|MLIR|proto|onnx|z3")


class Subproject(unittest.TestCase):
    def test_it_adds_no_flags_and_no_programs_to_its_parent(self) -> None:
        program, build = program_of(PAGES[0]), WORK / "parent"
        settings = [f"-DPROGRAM={program}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
        run("cmake", "-GNinja", "-S", HERE / "parent", "-B", build, *settings, CXX="g++")
        database = json.loads((build / "compile_commands.json").read_text())
        commands = {Path(entry["file"]).resolve(): entry["command"] for entry in database}

        flags = [word for word in shlex.split(commands[program]) if word.startswith("-")]
        self.assertEqual(flags, [f"-I{ROOT}/include", "-std=gnu++20", "-o", "-c"])
        folders = {file.relative_to(ROOT).parts[0] for file in commands if ROOT in file.parents}
        self.assertIn("runtime", folders)
        self.assertFalse(folders & {"benchmarks", "examples", "tests", "tools"})


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
