"""Counts and stacks on the standard workloads, beside the baseline and the floor that cat sets."""
import argparse
import itertools
import os
import select
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from common import (MEMORY_LIMIT_MB, STAGES, Command, Contender, Failure, Run, cat_floor,
                    check_profile, check_total, measure, median, pipeline, print_table,
                    print_target, take_turns)

STANDARD = ["sqlite", "xz", "lua", "cc1", "mixed"]
DENSE = [f"{name}-dense" for name in STANDARD]
SLICE_SECONDS = 1.0

# Times the baseline: the geometric mean, and the least.
TARGETS = [("counts", STANDARD, 110, 40), ("counts with dense timestamps", DENSE, 50, 30),
           ("stacks", STANDARD, 30, 14), ("stacks with dense timestamps", DENSE, 15, 0)]


@dataclass
class Result:
    name: str
    instructions: int
    counts: Run
    floor: Run
    stacks: Run | None
    baseline: Run | None
    perf: Run | None
    # The median of the pairs' ratios to the baseline, or None without one.
    counts_ratio: float | None
    stacks_ratio: float | None


def time_in_slices(command: Command, output: Path, contenders: Sequence[Contender]) -> Run:
    """A run so long that the machine's speed drifts during it. It is stopped after each slice for
    one of the contenders to run, so that all are timed over the same minute."""
    wall = 0.0
    with open(output, "wb") as out:
        process = subprocess.Popen(command, stdout=out)
    handle = os.pidfd_open(process.pid)
    try:
        for contender in itertools.cycle(contenders):
            start = time.perf_counter()
            ended = select.select([handle], [], [], SLICE_SECONDS)[0]
            wall += time.perf_counter() - start
            if ended:
                break
            os.kill(process.pid, signal.SIGSTOP)
            contender.run()
            os.kill(process.pid, signal.SIGCONT)
    finally:
        os.close(handle)
        os.kill(process.pid, signal.SIGKILL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise Failure(f"{command[0]} failed")
    return Run(wall, [usage.ru_utime + usage.ru_stime], [])


def time_perf(recording: Path, symfs: Path, output: Path) -> Run | None:
    """It decodes everything and prints almost nothing. Its answer is not checked."""
    try:
        result = measure([["perf", "script", "-i", recording, "--symfs", symfs,
                           "--itrace=i1000000i", "-F", "ip"]], output)
    except Failure:
        return None
    return result if output.stat().st_size else None


def time_workload(args: argparse.Namespace, name: str, scratch: Path) -> Result:
    recording, truth = args.workloads / f"{name}.data", args.workloads / f"{name}.truth"
    symfs, output = args.workloads / f"{name}-root", scratch / "output"
    symfs = symfs if symfs.is_dir() else args.workloads / "root"
    print(f"timing {name}", file=sys.stderr)
    counts = Contender(pipeline(recording, symfs), scratch / "counts")
    stacks = Contender(pipeline(recording, symfs, "folded", ["--stacks"]), scratch / "stacks")
    floor = cat_floor(recording, scratch)
    contenders = [counts, floor] + [stacks] * ("stacks" not in args.skip)
    baselines = []
    ratios: dict[Contender, list[float]] = {counts: [], stacks: []}
    for _ in range(args.baseline_runs * ("baseline" not in args.skip)):
        before = {each: len(each.runs) for each in ratios}
        baselines.append(time_in_slices([args.build / "baseline", symfs, recording], output,
                                        contenders))
        check_profile(truth, output)
        for each, first in before.items():
            if meanwhile := [run.wall for run in each.runs[first:]]:
                ratios[each].append(baselines[-1].wall / statistics.median(meanwhile))
    take_turns(args.runs, contenders)
    total = check_profile(truth, counts.output)
    if stacks.runs:
        with open(stacks.output, "rb") as lines:
            check_total(f"stacks of {name}", sum(int(line.split()[-1]) for line in lines), total)
    return Result(name, total, counts.median, floor.median, stacks.median if stacks.runs else None,
                  median(baselines) if baselines else None,
                  time_perf(recording, symfs, output) if args.perf else None,
                  *(statistics.median(pairs) if pairs else None for pairs in ratios.values()))


def seconds(each: Run | None) -> str:
    return f"{each.wall:.3f}" if each else "-"


def ratio(slow: Run | None, fast: Run | None) -> str:
    return f"{slow.wall / fast.wall:.1f}" if slow and fast else "-"


def tenths(number: float | None) -> str:
    return f"{number:.1f}" if number else "-"


def print_results(results: list[Result]) -> None:
    print_table("To AutoFDO text; all counts equal the truth", [
        ["", "M insns", "wall s", "CPU s", "cat s", "baseline s", "ratio", "CPU ratio",
         "perf script s", "ratio"],
        *([r.name, f"{r.instructions / 1e6:.0f}", seconds(r.counts), f"{sum(r.counts.cpu):.3f}",
           seconds(r.floor), seconds(r.baseline), tenths(r.counts_ratio),
           f"{sum(r.baseline.cpu) / sum(r.counts.cpu):.1f}" if r.baseline else "-",
           seconds(r.perf), ratio(r.perf, r.counts)] for r in results)])
    print("(-: not asked for, or perf could not decode the file)")
    print_table("Each stage: CPU ms / peak MB", [["", *STAGES], *(
        [r.name, *(f"{1000 * cpu:.0f} / {mb:.0f}" for cpu, mb in zip(r.counts.cpu, r.counts.peak))]
        for r in results)])
    if any(r.stacks for r in results):
        print_table("--stacks to folded; the weights sum to the instructions", [
            ["", "wall s", "CPU s", "cat s", "peak MB", "ratio to baseline"],
            *([r.name, seconds(r.stacks), f"{sum(r.stacks.cpu):.3f}", seconds(r.floor),
               f"{max(r.stacks.peak):.0f}", tenths(r.stacks_ratio)]
              for r in results if r.stacks)])


def print_targets(results: list[Result]) -> None:
    print()
    for title, names, mean_target, least_target in TARGETS:
        ratios = [ratio for r in results if r.name in names
                  if (ratio := r.stacks_ratio if title.startswith("stacks") else r.counts_ratio)]
        if len(ratios) < len(names):
            continue
        mean = statistics.geometric_mean(ratios)
        print_target(f"{title}: geometric mean {mean:.1f} times the baseline "
                     f"(target {mean_target})", mean >= mean_target)
        if least_target:
            print_target(f"{title}: least {min(ratios):.1f} (target {least_target})",
                         min(ratios) >= least_target)
    peak = max(mb for r in results for each in (r.counts, r.stacks) if each for mb in each.peak)
    print_target(f"largest stage {peak:.0f} MB (limit {MEMORY_LIMIT_MB})", peak <= MEMORY_LIMIT_MB)


def run(args: argparse.Namespace, scratch: Path) -> None:
    names = args.names or [*STANDARD, *DENSE, "clang"]
    results = [time_workload(args, name, scratch) for name in names]
    print_results(results)
    print_targets(results)
