"""The recipes that rest on maps which clang adds to the traced build: probes and Propeller."""
from collections.abc import Callable, Sequence
from pathlib import Path

from trial import Trial

PROBES = "-fpseudo-probe-for-profiling"


def with_probes(form: str, *more: str) -> Callable[[Trial, Sequence[str]], Path]:
    def recipe(trial: Trial, flags: Sequence[str]) -> Path:
        profile = trial.profile(trial.build("-g", PROBES), form)
        return trial.build("-g", PROBES, f"-fprofile-sample-use={profile}", *more, *flags)
    return recipe


def propeller(trial: Trial, flags: Sequence[str]) -> Path:
    """Both builds must be the same but for the flags of Propeller."""
    lto = any(flag.startswith("-flto") for flag in trial.program.flags)
    common = ["-ffunction-sections", "-funique-internal-linkage-names", *flags]
    mapped = trial.build(*common, "-Wl,--lto-basic-block-address-map" if lto
                         else "-fbasic-block-address-map")
    clusters = trial.profile(mapped, "propeller")
    return trial.build(*common, f"-Wl,--lto-basic-block-sections={clusters}" if lto
                       else f"-fbasic-block-sections=list={clusters}",
                       f"-Wl,--symbol-ordering-file={trial.profile(mapped, 'propeller-order')}")
