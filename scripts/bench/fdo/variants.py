"""The ways to optimise a program. To add one, write a function and give it a row in VARIANTS."""
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from clang_maps import propeller, with_probes
from sampled import sampled_recording
from sources import clang_profile_runtime
from steps import digest, execute, once
from trial import Trial

CLANG = ("clang19",)
GCC = ("gcc12", "gcc15")
PROFI = ("-fsample-profile-use-profi",)
EXT_TSP = ("-mllvm", "-enable-ext-tsp-block-placement")

# Takes extra flags for the last compilation, and returns the build.
Recipe = Callable[[Trial, Sequence[str]], Path]


@dataclass
class Variant:
    """Its share is of the gain of instrumented PGO, which is given the same `flags`."""
    name: str
    compilers: Sequence[str]
    recipe: Recipe
    flags: Sequence[str] = ()
    by_default: bool = True  # otherwise it runs only when named


def train_instrumented(trial: Trial, root: Path) -> Path:
    """Returns the directory that it ran in."""
    directory = root.parent / f"trained-{digest(trial.program.train)}"
    with once(directory) as is_due:
        if is_due:
            for old in root.parent.glob("*.gcda"):
                old.unlink()
            trial.run(root, directory, trial.program.train)
            for counts in root.parent.glob("*.gcda"):
                counts.rename(directory / counts.name)
    return directory


def instrumented_pgo(trial: Trial, flags: Sequence[str]) -> Path:
    if "clang" in trial.compiler.cc[0]:
        counting = trial.build("-fprofile-generate", "-noprofilelib",
                               "-Wl,-u,__llvm_profile_runtime",
                               str(clang_profile_runtime(trial.work)))
        directory = train_instrumented(trial, counting)
        execute(["llvm-profdata-19", "merge", "-o", "merged", *directory.glob("*.profraw")],
                directory)
        profile = trial.keep((directory / "merged").read_bytes())
        return trial.build(f"-fprofile-use={profile}", *flags)
    directory = train_instrumented(trial, trial.build("-fprofile-generate", "-dumpdir", "./"))
    # GCC tells static functions apart by the name of the dump, so both builds have the same.
    return trial.build("-fprofile-use", "-Werror=missing-profile", "-dumpdir", "./", *flags,
                       side_files=sorted(directory.glob("*.gcda")))


def clang_with(form: str, *options: str, more: Sequence[str] = PROFI, sampling: str = "") -> Recipe:
    def recipe(trial: Trial, flags: Sequence[str]) -> Path:
        recording = sampled_recording(trial, sampling) if sampling else None
        profile = trial.profile(trial.traced(), form, *options, recording=recording)
        return trial.build(*trial.compiler.debug, f"-fprofile-sample-use={profile}", *more, *flags)
    return recipe


def gcc_with(*options: str) -> Recipe:
    def recipe(trial: Trial, flags: Sequence[str]) -> Path:
        profile = trial.profile(trial.traced(), "gcc", *options)
        # The locations of variables take long to work out, and do not change the code.
        return trial.build("-g", "-fno-var-tracking", f"-fauto-profile={profile}", *flags)
    return recipe


VARIANTS = [
    Variant("llvm-cs", CLANG, clang_with("llvm-cs"), EXT_TSP),
    Variant("llvm", CLANG, clang_with("llvm"), EXT_TSP),
    Variant("llvm-spe", CLANG, clang_with("llvm", sampling="spe-branches"), EXT_TSP),
    Variant("llvm-pc", CLANG, clang_with("llvm", sampling="cycles"), EXT_TSP),
    Variant("llvm-probe", CLANG, with_probes("llvm-probe"), EXT_TSP),
    Variant("llvm-probe-cs", CLANG, with_probes("llvm-probe-cs"), EXT_TSP),
    Variant("propeller", CLANG, propeller),
    Variant("gcc", GCC, gcc_with()),
]
