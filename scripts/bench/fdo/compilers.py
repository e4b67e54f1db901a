"""The compilers of the suite, all for AArch64."""
from collections.abc import Callable
from dataclasses import dataclass

from common import ROOT
from steps import execute


@dataclass
class Compiler:
    cc: list[str]
    cxx: list[str]
    debug: list[str]  # for the build that is traced, and for those that use its profile


def clang19() -> Compiler:
    target = ["--target=aarch64-linux-gnu", "-fuse-ld=lld"]
    return Compiler(["clang-19", *target], ["clang++-19", *target],
                    ["-gline-tables-only", "-fdebug-info-for-profiling"])


def gcc(prefix: str) -> Compiler:
    return Compiler([f"{prefix}gcc"], [f"{prefix}g++"], ["-g"])


def gcc12() -> Compiler:
    return gcc("aarch64-linux-gnu-")


def gcc15() -> Compiler:
    return gcc(execute([ROOT / "scripts/build/conda-compiler", "gcc15"]).strip())


COMPILERS: dict[str, Callable[[], Compiler]] = {
    make.__name__: make for make in (clang19, gcc12, gcc15)}
