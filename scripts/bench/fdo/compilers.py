"""The compilers of the suite, all for AArch64."""
from collections.abc import Callable
from dataclasses import dataclass, field

from common import ROOT
from steps import execute


@dataclass
class Compiler:
    cc: list[str]
    cxx: list[str]
    debug: list[str]  # for the build that is traced, and for those that use its profile
    with_profile: list[str] = field(default_factory=list)  # for ours and for PGO's alike


def clang19() -> Compiler:
    target = ["--target=aarch64-linux-gnu", "-fuse-ld=lld"]
    return Compiler(["clang-19", *target], ["clang++-19", *target],
                    ["-gline-tables-only", "-fdebug-info-for-profiling"])


def gcc(prefix: str, *with_profile: str) -> Compiler:
    return Compiler([f"{prefix}gcc"], [f"{prefix}g++"], ["-g"], list(with_profile))


def gcc12() -> Compiler:
    """With a profile its vectoriser may divide by zero, unless it keeps to the model of -O2."""
    return gcc("aarch64-linux-gnu-", "-fvect-cost-model=very-cheap")


def gcc15() -> Compiler:
    return gcc(execute([ROOT / "scripts/build/conda-compiler", "gcc15"]).strip())


COMPILERS: dict[str, Callable[[], Compiler]] = {
    make.__name__: make for make in (clang19, gcc12, gcc15)}
