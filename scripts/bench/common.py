"""What the benchmarks share: running a pipeline, measuring each stage, and printing tables."""
import argparse
import filecmp
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STAGES = ["perf-split", "etm-frames", "etm-decode", "va-resolve", "fdo-aggregate"]
MEMORY_LIMIT_MB = 200
NOWHERE = Path(os.devnull)

Command = Sequence[str | Path]


class Failure(Exception):
    """A command failed, or gave a wrong answer."""


@dataclass
class Run:
    """Seconds and megabytes; the lists have an entry for each stage."""
    wall: float
    cpu: list[float]
    peak: list[float]


def measure(commands: Sequence[Command], output: Path) -> Run:
    """Each stage runs under GNU time, since a child of Python inherits its peak memory."""
    with tempfile.TemporaryDirectory() as scratch, open(output, "wb") as out, \
            open(f"{scratch}/errors", "w+", errors="replace") as errors:
        processes: list[subprocess.Popen[bytes]] = []
        start = time.perf_counter()
        for index, command in enumerate(commands):
            source = processes[-1].stdout if processes else None
            processes.append(subprocess.Popen(
                ["/usr/bin/time", "-q", "-f", "%M", "-o", f"{scratch}/{index}", *command],
                stdin=source or subprocess.DEVNULL, stderr=errors,
                stdout=subprocess.PIPE if index + 1 < len(commands) else out))
            if source:
                source.close()
        endings = [os.wait4(process.pid, 0) for process in processes]
        wall = time.perf_counter() - start
        if any(status for _, status, _ in endings):
            errors.seek(0)
            raise Failure(errors.read().strip() or "a stage failed without a message")
        return Run(wall, [usage.ru_utime + usage.ru_stime for _, _, usage in endings],
                   [int(Path(scratch, str(i)).read_text()) / 1024 for i in range(len(commands))])


def median(runs: Iterable[Run]) -> Run:
    """By wall time, with the highest peaks of any; of two in the middle, the quicker."""
    ordered = sorted(runs, key=lambda run: run.wall)
    peaks = [max(stage) for stage in zip(*(run.peak for run in ordered))]
    return replace(ordered[(len(ordered) - 1) // 2], peak=peaks)


class Contender:
    """A pipeline that is timed again and again. Ours must write the same bytes each time."""

    def __init__(self, commands: Sequence[Command], output: Path, ours: bool = True) -> None:
        self.commands, self.output, self.ours = commands, output, ours
        self.runs: list[Run] = []

    def run(self) -> None:
        repeats = self.ours and bool(self.runs) and self.output != NOWHERE
        output = self.output.with_name(self.output.name + ".again") if repeats else self.output
        self.runs.append(measure(self.commands, output))
        if repeats and not filecmp.cmp(self.output, output, shallow=False):
            raise Failure(f"two runs of {self.commands[0]} gave different output")

    @property
    def median(self) -> Run:
        return median(self.runs)


def take_turns(runs: int, contenders: Sequence[Contender]) -> None:
    """Until each has had this many runs. A machine's speed drifts, and so drifts for all alike."""
    for turn in range(runs):
        for contender in contenders:
            if len(contender.runs) <= turn:
                contender.run()


def paired_ratio(slow: Contender, fast: Contender) -> float:
    """The median of the ratios of wall time, turn by turn."""
    return statistics.median(a.wall / b.wall for a, b in zip(slow.runs, fast.runs))


def cat_floor(recording: Path, scratch: Path) -> Contender:
    """The records of a recording through two pipes, which is what its trace has to cross."""
    records = scratch / f"{recording.stem}.records"
    measure([["perf-split", recording]], records)
    return Contender([["cat", records], ["cat"], ["cat"]], NOWHERE)


def pipeline(recording: Path, symfs: Path, form: str = "autofdo",
             decode_options: Command = ()) -> list[Command]:
    return [["perf-split", recording], ["etm-frames"],
            ["etm-decode", "--symfs", symfs, *decode_options], ["va-resolve"],
            ["fdo-aggregate", "--format", form]]


def check_profile(truth: Path, profile: Path) -> int:
    """Returns the number of instructions."""
    result = subprocess.run([ROOT / "tests/truth/check", truth, profile], capture_output=True,
                            text=True)
    if result.returncode:
        raise Failure(f"wrong counts for {truth.stem}:\n{result.stdout}{result.stderr}")
    return int(result.stdout.partition(";")[0].split()[-1])


def instructions_in(partial_profile: Path) -> int:
    with open(partial_profile) as lines:
        return sum(record["count"] * record["insns"] for record in map(json.loads, lines)
                   if record["type"] == "range")


def check_total(what: str, found: int, expected: int) -> None:
    if found != expected:
        raise Failure(f"{what}: {found} instructions, should be {expected}")


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"\n{title}")
    for name, *cells in rows:
        aligned = (cell.rjust(width) for cell, width in zip(cells, widths[1:]))
        print(name.ljust(widths[0]), *aligned, sep="  ", flush=True)


def print_target(text: str, is_met: bool) -> bool:
    print(f"{'met   ' if is_met else 'MISSED'}  {text}", flush=True)
    return is_met


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Also puts the build first on PATH, and confines everything to the cores asked for."""
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--workloads", type=Path, default=ROOT / "build/workloads",
                        help="as tests/truth/workloads leaves it")
    parser.add_argument("--cores", type=int, default=2, help="default 2")
    args = parser.parse_args()
    os.environ["PATH"] = f"{args.build.resolve()}/bin:{os.environ['PATH']}"
    os.environ.pop("DEBUGINFOD_URLS", None)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:args.cores])
    models = [line.partition(":")[2].strip()
              for line in Path("/proc/cpuinfo").read_text().splitlines()
              if line.startswith("model name")]
    print(f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else os.uname().machine}; "
          f"load average {os.getloadavg()[0]:.1f}", flush=True)
    return args
