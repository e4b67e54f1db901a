"""Fetches Debian's source packages, and the runtime that clang's instrumented PGO needs."""
import getpass
import platform
import shutil
import tempfile
from pathlib import Path

from common import ROOT
from steps import execute, once

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def private_apt(work: Path) -> list[str]:
    """Apt with lists, sources and a cache of its own, so that the system's stay as they are."""
    state = work / "apt"
    apt = ["apt-get", "-qq", f"-oAPT::Sandbox::User={getpass.getuser()}",
           f"-oDir::Cache={state}/cache", f"-oDir::State::Lists={state}/lists",
           f"-oDir::Etc::SourceList={state}/sources.list", "-oDir::Etc::SourceParts=-"]
    with once(state, "fetching Debian's package lists") as is_due:
        if is_due:
            release = platform.freedesktop_os_release()["VERSION_CODENAME"]
            site = execute(["apt-get", "indextargets", "--no-release-info", "--format",
                            "$(REPO_URI)", f"Release: {release}", "Component: main"]).split()[0]
            (state / "lists/partial").mkdir(parents=True)
            (state / "cache/archives/partial").mkdir(parents=True)
            (state / "sources.list").write_text(
                f"deb-src [signed-by={KEYRING}] {site} {release} main\n")
            execute([*apt, "update"])
    return apt


def source_tree(work: Path, package: str, prepare: str = "") -> Path:
    """The upstream source of a package, after the shell command `prepare` has run in it."""
    tree = work / "sources" / package
    with once(tree, f"fetching the source of {package}") as is_due:
        if is_due:
            with tempfile.TemporaryDirectory() as downloads:
                execute([*private_apt(work), "source", "--download-only", package], downloads)
                archive, = (path for path in Path(downloads).glob("*.orig.tar.*")
                            if path.suffix != ".asc")
                execute(["tar", "--no-same-owner", "--strip-components=1", "-xf", archive], tree)
            execute(["sh", "-ec", prepare], tree)
    return tree


def clang_profile_runtime(work: Path) -> Path:
    directory = work / "sources" / "libclang-rt"
    name = "libclang_rt.profile-aarch64.a"
    with once(directory, "fetching clang's profiling runtime for AArch64") as is_due:
        if is_due:
            with tempfile.TemporaryDirectory() as scratch:
                execute([ROOT / "scripts/build/unpack-arm64", f"{scratch}/root",
                         "libclang-rt-19-dev"])
                shutil.copy(next(Path(scratch).rglob(name)), directory)
    return directory / name
