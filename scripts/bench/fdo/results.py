"""Keeps what was measured, and prints it."""
import json
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from common import print_table
from steps import digest
from trial import Counts

# One program that far outdoes PGO must not hide the others.
SHARE_LIMIT = 120


@dataclass
class Result:
    program: str
    compiler: str
    variant: str
    build: str
    counts: Counts
    plain: Counts
    pgo: Counts

    @property
    def share(self) -> float:
        """Of instrumented PGO's reduction in taken branches, in percent."""
        return 100 * (self.plain.taken - self.counts.taken) / (self.plain.taken - self.pgo.taken)

    def change(self, counts: Counts) -> str:
        return (f"{100 * counts.taken / self.plain.taken - 100:+.1f} "
                f"{100 * counts.instructions / self.plain.instructions - 100:+5.1f}")


def result_file(work: Path, program: str, compiler: str, variant: str) -> Path:
    return work / "results" / f"{program}-{compiler}-{digest(variant)}.json"


def save(work: Path, result: Result) -> None:
    path = result_file(work, result.program, result.compiler, result.variant)
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(asdict(result)) + "\n")


def load(work: Path) -> list[Result]:
    rows = (json.loads(path.read_text()) for path in sorted(work.glob("results/*.json")))
    return [Result(**row | {key: Counts(**row[key]) for key in ("counts", "plain", "pgo")})
            for row in rows]


def mean_share(results: Sequence[Result]) -> float:
    return statistics.mean(min(result.share, SHARE_LIMIT) for result in results)


def print_results(compiler: str, programs: Sequence[str], results: Sequence[Result]) -> None:
    """A row for each variant, and one for PGO wherever its flags, and so its counts, differ."""
    changes: list[list[str]] = []
    shares: list[list[str]] = []
    for variant in sorted({result.variant for result in results}):
        found = {result.program: result for result in results if result.variant == variant}
        cells = [found.get(program) for program in programs]
        pgo = ["instrumented PGO", *(cell.change(cell.pgo) if cell else "" for cell in cells)]
        if not any(all(new in (old, "") for old, new in zip(row, pgo)) for row in changes):
            changes.append(pgo)
        changes.append([variant, *(cell.change(cell.counts) if cell else "" for cell in cells)])
        shares.append([variant, *(f"{cell.share:.0f}" if cell else "" for cell in cells),
                       f"{mean_share(list(found.values())):.0f}"])
    print_table(f"{compiler}: change against -O2 in taken branches and in instructions, percent",
                [["", *programs], *changes])
    print_table(f"{compiler}: share of PGO's reduction in taken branches, percent",
                [["", *programs, "mean"], *shares])
