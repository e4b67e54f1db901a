"""Builds, records and measures one program with one compiler.

Each result lies in a directory named by a digest of what it was made from, and each profile in a
file named by a digest of its content. So a profile that has not changed is not compiled again.
"""
import functools
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from common import ROOT, Command, Failure
from compilers import Compiler
from programs import Program
from steps import digest, execute, once

# The guest inherits it, and its size moves the counts.
ENVIRONMENT = {"PATH": "/usr/bin:/bin"}
SYSTEM_LIBRARIES = Path("/usr/aarch64-linux-gnu/lib")


@dataclass
class Counts:
    """Of the whole process, libraries included."""
    instructions: int
    taken: int
    answer: str


def sum_truth(truth: Path) -> tuple[int, int]:
    """Instructions and taken branches, as the emulator counted them."""
    text = truth.read_text()
    ranges = re.findall(r"^(\w+)-(\w+):(\d+)$", text, re.MULTILINE)
    return (sum(((int(last, 16) - int(first, 16)) // 4 + 1) * int(count)
                for first, last, count in ranges),
            sum(map(int, re.findall(r"->\w+:(\d+)$", text, re.MULTILINE))))


@dataclass
class Trial:
    """A build is a root directory, which holds the program and the libraries that it needs."""
    name: str
    work: Path
    program: Program
    compiler: Compiler
    profile_options: Sequence[str] = ()  # added to every profile

    @property
    def driver(self) -> list[str]:
        return self.compiler.cxx if self.program.is_cxx else self.compiler.cc

    @functools.cached_property
    def identity(self) -> str:
        """What every build depends on."""
        return digest(execute([*self.driver, "--version"]), self.driver, self.program.flags,
                      self.program.sources, self.program.caller)

    def make_root(self, key: object, activity: str, make_binary: Callable[[Path], object]) -> Path:
        """`make_binary` writes the file that it is given, unless this key has been made before."""
        directory = self.work / "builds" / f"{self.name}-{digest(self.identity, key)}"
        root = directory / "root"
        with once(directory, f"{self.name}: {activity}") as is_due:
            if is_due:
                (root / "bin").mkdir(parents=True)
                self.copy_libraries(root / "lib")
                make_binary(root / self.program.binary)
                if self.program.caller:
                    execute([*self.driver, "-O2", *self.program.flags, self.program.caller,
                             f"-L{root}/lib", "-lmain", "-o", root / "bin/main"])
        return root

    def copy_libraries(self, directory: Path) -> None:
        directory.mkdir()
        for name in "ld-linux-aarch64.so.1", "libc.so.6", "libm.so.6", "libdl.so.2":
            shutil.copy(SYSTEM_LIBRARIES / name, directory)
        for name in ("libstdc++.so.6", "libgcc_s.so.1") if self.program.is_cxx else ():
            shutil.copy(execute([*self.driver, f"-print-file-name={name}"]).strip(), directory)

    def build(self, *flags: str, side_files: Sequence[Path] = ()) -> Path:
        """Compiles at -O2 in the root's parent, where the compiler's side files are."""
        def compile_to(binary: Path) -> None:
            for path in side_files:
                shutil.copy(path, binary.parents[2])
            shared = ["-shared", "-fPIC"] if self.program.caller else []
            execute([*self.driver, "-O2", *shared, *self.program.flags, *self.program.sources,
                     *flags, "-Wl,-q,--build-id", "-lm", "-ldl", "-o", binary], binary.parents[2])
        return self.make_root((*flags, *(path.read_bytes() for path in side_files)),
                              "compiling " + " ".join(flag.split("=/")[0] for flag in flags),
                              compile_to)

    def run(self, root: Path, directory: Path, text: bytes) -> str:
        (directory / "input").write_bytes(text)
        return execute(["qemu-aarch64", "-L", root, root / "bin/main", "input"], directory,
                       ENVIRONMENT)

    def emulate(self, root: Path, directory: Path, text: bytes, options: Command = ()) -> None:
        (directory / "input").write_bytes(text)
        execute([sys.executable, ROOT / "tests/truth/record", "--root", root, "-o", "perf",
                 *options, "/bin/main input"], directory, ENVIRONMENT)

    def record(self, root: Path, *options: str) -> Path:
        """The training run's perf.data, with perf.truth beside it. The options are record's."""
        directory = root.parent / f"training-{digest(self.program.train, options)}"
        with once(directory) as is_due:
            if is_due:
                self.emulate(root, directory, self.program.train, options)
        return directory / "perf.data"

    def keep(self, content: bytes) -> Path:
        directory = self.work / "profiles" / digest(content)
        with once(directory) as is_due:
            if is_due:
                (directory / "profile").write_bytes(content)
        return directory / "profile"

    def profile(self, root: Path, form: str, *options: str, recording: Path | None = None) -> Path:
        """Our profile of a build's training run, or of another recording of that build."""
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "profile")
            execute(["etm-profile", "--symfs", root, "--binary", f"/{self.program.binary}$",
                     "--format", form, *options, *self.profile_options, "-o", output,
                     recording or self.record(root)])
            return self.keep(output.read_bytes())

    def counts(self, root: Path) -> Counts:
        """Of the measured run. No decoder is involved."""
        directory = root.parent / f"measured-{digest(self.program.measure)}"
        with once(directory) as is_due:
            if is_due:
                answer = self.run(root, directory, self.program.measure)
                self.emulate(root, directory, self.program.measure)
                (directory / "perf.data").unlink()
                counts = Counts(*sum_truth(directory / "perf.truth"), answer)
                (directory / "counts.json").write_text(json.dumps(asdict(counts)))
        return Counts(**json.loads((directory / "counts.json").read_text()))

    def traced(self) -> Path:
        """Plain -O2, with debug information."""
        return self.build(*self.compiler.debug)

    def measure(self, root: Path) -> Counts:
        counts = self.counts(root)
        if counts.answer != self.counts(self.traced()).answer:
            raise Failure(f"{root} computes something else than -O2 does")
        return counts
