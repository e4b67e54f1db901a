"""The programs of the suite: how each is compiled, and what it is trained and measured on."""
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import documents
from sources import source_tree
from steps import digest, once

WORKLOADS = Path(__file__).resolve().parent / "workloads"


@dataclass
class Program:
    """It runs as `/bin/main INPUT`. With a `caller`, the sources make a shared library instead,
    and only that is profiled."""
    sources: list[Path]
    train: bytes
    measure: bytes
    flags: list[str] = field(default_factory=list)
    caller: Path | None = None

    @property
    def binary(self) -> str:
        return "lib/libmain.so" if self.caller else "bin/main"

    @property
    def is_cxx(self) -> bool:
        return any(source.suffix != ".c" for source in self.sources)


def workload(name: str) -> bytes:
    return (WORKLOADS / name).read_bytes()


def driver(work: Path, name: str) -> Path:
    """A copy in the work directory, since GCC's PGO depends on a source's path."""
    files = {each: workload(each) for each in (name, "file.h")}
    directory = work / "sources" / f"driver-{digest(files)}"
    with once(directory) as is_due:
        for each, text in files.items() if is_due else ():
            (directory / each).write_bytes(text)
    return directory / name


def lua(work: Path) -> Program:
    tree = source_tree(work, "lua5.4") / "src"
    # The hash seed and the sort's pivot come from the clock unless they are fixed.
    return Program(sorted(set(tree.glob("*.c")) - {tree / "luac.c"}),
                   workload("train.lua"), workload("measure.lua"),
                   ["-DLUA_USE_POSIX", "-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0"])


def zlib(work: Path) -> Program:
    tree = source_tree(work, "zlib")
    names = "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil"
    return Program([tree / f"{name}.c" for name in names.split()],
                   (tree / "deflate.c").read_bytes(), (tree / "ChangeLog").read_bytes(),
                   [f"-I{tree}", "-DHAVE_HIDDEN"], caller=driver(work, "zlib.c"))


def bzip2(work: Path) -> Program:
    tree = source_tree(work, "bzip2")
    names = "blocksort bzlib compress crctable decompress huffman randtable"
    return Program([*(tree / f"{name}.c" for name in names.split()), driver(work, "bzip2.c")],
                   (tree / "bzip2.c").read_bytes(), (tree / "bzip2.txt").read_bytes()
                   + (tree / "CHANGES").read_bytes(), [f"-I{tree}", "-flto"])


def jsoncpp(work: Path) -> Program:
    tree = source_tree(work, "libjsoncpp")
    return Program([driver(work, "jsoncpp.cc")], documents.as_json(documents.orders(200), 1),
                   documents.as_json(documents.threads(50), None),
                   [f"-I{tree}/include", f"-I{tree}/src/lib_json", "-std=c++11", "-DNDEBUG"])


def tinyxml2(work: Path) -> Program:
    tree = source_tree(work, "tinyxml2")
    return Program([tree / "tinyxml2.cpp", driver(work, "xml.cc")],
                   documents.as_xml(documents.orders(500)),
                   documents.as_xml(documents.threads(100)), [f"-I{tree}"])


def sqlite(work: Path) -> Program:
    # Features that no input uses only add to the time of each compilation.
    unused = ("ALTERTABLE ANALYZE AUTHORIZATION AUTOVACUUM DATETIME_FUNCS DESERIALIZE FOREIGN_KEY "
              "INCRBLOB INTEGRITY_CHECK JSON LOAD_EXTENSION PRAGMA SHARED_CACHE UTF16 VIRTUALTABLE "
              "WAL WINDOWFUNC")
    flags = ["-DSQLITE_THREADSAFE=0", *(f"-DSQLITE_OMIT_{name}" for name in unused.split())]
    tree = source_tree(work, "sqlite3",
                       f"make -f Makefile.linux-gcc TOP=. OPTS='{' '.join(flags)}' sqlite3.c")
    return Program([tree / "sqlite3.c", driver(work, "sqlite.c")],
                   workload("train.sql"), workload("measure.sql"), [f"-I{tree}", *flags])


# Those that compile fastest come first.
PROGRAMS: dict[str, Callable[[Path], Program]] = {
    make.__name__: make for make in (zlib, tinyxml2, bzip2, lua, jsoncpp, sqlite)}
