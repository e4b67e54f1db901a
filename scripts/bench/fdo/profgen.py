"""From the same counts to an LLVM profile: our last two stages against llvm-profgen."""
import tempfile
from pathlib import Path

from common import Command, measure, print_target
from trial import Trial

RUNS = 5


def least_cpu_time(commands: list[Command], output: Path) -> float:
    return min(sum(measure(commands, output).cpu) for _ in range(RUNS))


def is_faster_than_profgen(trial: Trial) -> bool:
    root = trial.traced()
    ours: list[Command] = [
        ["cat", trial.profile(root, "ndjson")], ["va-resolve", "--lines", "--symfs", root],
        ["fdo-aggregate", "--binary", f"/{trial.program.binary}$", "--format", "llvm"]]
    theirs: list[Command] = [
        ["llvm-profgen-19", f"--unsymbolized-profile={trial.profile(root, 'profgen')}",
         "--use-offset=0", f"--binary={root / trial.program.binary}", "--format=text",
         "--output=-"]]
    with tempfile.TemporaryDirectory() as scratch:
        our_time, their_time = (least_cpu_time(commands, Path(scratch, "profile"))
                                for commands in (ours, theirs))
    return print_target(f"{trial.name}: counts to LLVM profile in {1000 * our_time:.0f} ms of CPU; "
                        f"llvm-profgen takes {1000 * their_time:.0f}", our_time <= their_time)
