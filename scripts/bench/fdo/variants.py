"""The ways to optimise a program. To add one, write a function and give it a row in VARIANTS."""
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from clang_maps import propeller, with_probes
from common import Command
from edits import EditedTrial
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


def after_edit(recipe: Recipe) -> Recipe:
    return lambda trial, flags: recipe(
        EditedTrial(trial.name, trial.work, trial.program, trial.compiler, trial.profile_options),
        flags)


def plain(trial: Trial, flags: Sequence[str]) -> Path:
    return trial.build(*trial.compiler.debug, *flags)


def then_bolt(recipe: Recipe) -> Recipe:
    """Traces what a recipe builds. BOLT 19 cannot move Lua's loop, with its table of labels."""
    def rewrite(trial: Trial, flags: Sequence[str]) -> Path:
        root = recipe(trial, flags)
        command: Command = ["llvm-bolt-19", root / trial.program.binary, "-pa", "-p",
                            trial.profile(root, "bolt"), "-reorder-blocks=ext-tsp",
                            "-skip-funcs=luaV_execute.*"]
        return trial.make_root(command, "BOLT", lambda binary: execute([*command, "-o", binary]))
    return rewrite


VARIANTS = [
    Variant("llvm-cs", CLANG, clang_with("llvm-cs"), EXT_TSP),
    Variant("llvm", CLANG, clang_with("llvm"), EXT_TSP),
    Variant("llvm-spe", CLANG, clang_with("llvm", sampling="spe-branches"), EXT_TSP),
    Variant("llvm-pc", CLANG, clang_with("llvm", sampling="cycles"), EXT_TSP),
    Variant("llvm-probe", CLANG, with_probes("llvm-probe"), EXT_TSP),
    Variant("llvm-probe-cs", CLANG, with_probes("llvm-probe-cs"), EXT_TSP),
    Variant("propeller", CLANG, propeller),
    Variant("gcc", GCC, gcc_with()),
    Variant("bolt", (*CLANG, *GCC), then_bolt(plain)),
    Variant("gcc+bolt", GCC, then_bolt(gcc_with())),
    Variant("llvm-probe-cs+bolt", CLANG, then_bolt(with_probes("llvm-probe-cs")), EXT_TSP),
    Variant("llvm-stale", CLANG, after_edit(clang_with("llvm")), EXT_TSP, by_default=False),
    Variant("llvm-probe-cs-stale", CLANG, after_edit(with_probes("llvm-probe-cs")), EXT_TSP,
            by_default=False),
    Variant("gcc-stale", GCC, after_edit(gcc_with()), by_default=False),
]
