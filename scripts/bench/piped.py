"""Runs the stages on a recording that may come through a pipe, and watches their memory."""
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from common import STAGES, Command, Failure

POLL_SECONDS = 0.02
STARTED_BYTES = 1 << 20  # more than a stage reads as it starts


@dataclass
class Watched:
    """`tenths` has the largest resident size of each stage, in MB, for each tenth of the input."""
    rate: float
    tenths: list[list[float]]


def number_in(path: str, key: str) -> int:
    try:
        found = re.search(rf"^{key}:\s*(\d+)", Path(path).read_text(), re.MULTILINE)
    except (ProcessLookupError, PermissionError):
        return 0
    return int(found[1]) if found else 0


def start(commands: list[Command], source: IO[bytes]) -> list[subprocess.Popen[bytes]]:
    stages: list[subprocess.Popen[bytes]] = []
    for command in commands:
        stages.append(subprocess.Popen([*command, "--quiet"], stdin=source, stdout=subprocess.PIPE,
                                       env={**os.environ, "TMPDIR": "/nonexistent"}))
        source.close()
        assert stages[-1].stdout
        source = stages[-1].stdout
    return stages


def watch(commands: list[Command], source: IO[bytes], size: int) -> Watched:
    """The clock starts with the first bytes, as their maker may take a while to prepare them."""
    tenths = [[0.0] * len(STAGES) for _ in range(10)]
    began, done = time.perf_counter(), 0
    stages = start(commands, source)
    while stages[-1].poll() is None:
        done = max(done, number_in(f"/proc/{stages[0].pid}/io", "rchar"))
        if done < STARTED_BYTES:
            began = time.perf_counter()
        peaks = tenths[min(9, 10 * done // size)]
        for index, stage in enumerate(stages):
            peaks[index] = max(peaks[index], number_in(f"/proc/{stage.pid}/status", "VmRSS") / 1024)
        time.sleep(POLL_SECONDS)
    rate = size / (time.perf_counter() - began) / 1e6
    if any([stage.wait() for stage in stages]):
        raise Failure("a stage failed")
    return Watched(rate, tenths)
