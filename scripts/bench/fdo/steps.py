"""Steps whose results are kept, so that a run resumes and several runs share one directory."""
import contextlib
import fcntl
import hashlib
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from common import Command, Failure


def execute(command: Command, directory: str | Path | None = None,
            environment: Mapping[str, str] | None = None) -> str:
    """Returns standard output."""
    result = subprocess.run(command, cwd=directory, env=environment, stdin=subprocess.DEVNULL,
                            capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise Failure(f"{shlex.join(map(str, command))}\n{result.stderr[-1000:]}")
    return result.stdout


def digest(*parts: object) -> str:
    """Names a result after all that it depends on."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@contextlib.contextmanager
def once(directory: Path, activity: str = "") -> Iterator[bool]:
    """Yields whether `directory`, which is then empty, has yet to be filled."""
    directory.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{directory}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = directory / ".done"
        if done.exists():
            yield False
            return
        if activity:
            print(f"bench-fdo: {activity}", file=sys.stderr, flush=True)
        if directory.exists():
            shutil.rmtree(directory)
        directory.mkdir()
        yield True
        done.touch()
