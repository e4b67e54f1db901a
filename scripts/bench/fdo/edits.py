"""Stale profiles: the source changes between the traced build and the next."""
import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from steps import digest, once
from trial import Trial

# The brace that opens a function, on a line of its own or after the parameters.
FUNCTION_START = re.compile(rb"^(\w.*\) *)?\{ *\r?\n", re.MULTILINE)


def with_comments(trial: Trial) -> Trial:
    """The same program with a line of comment at the top of every function."""
    sources = trial.program.sources
    directory = trial.work / "sources" / f"edited-{digest(sources)}"
    with once(directory) as is_due:
        for source in sources if is_due else ():
            (directory / source.name).write_bytes(
                FUNCTION_START.sub(rb"\g<0>/* edited */\n", source.read_bytes()))
    # The unique name of a static function depends on its file's path.
    flags = [flag for source in sources
             for flag in (f"-ffile-prefix-map={directory / source.name}={source}",
                          f"-I{source.parent}")]
    return dataclasses.replace(trial, program=dataclasses.replace(
        trial.program, sources=[directory / source.name for source in sources],
        flags=[*trial.program.flags, *flags]))


class EditedTrial(Trial):
    """Compiles the edited source in each build that uses a profile."""

    def build(self, *flags: str, side_files: Sequence[Path] = ()) -> Path:
        uses_profile = any(flag.startswith(("-fprofile-sample-use", "-fauto-profile"))
                           for flag in flags)
        return Trial.build(with_comments(self) if uses_profile else self, *flags,
                           side_files=side_files)
