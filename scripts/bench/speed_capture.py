"""A capture from real hardware, beside OpenCSD's lister."""
import argparse
import csv
from pathlib import Path

from common import (NOWHERE, Contender, check_total, instructions_in, measure, pipeline,
                    print_table, take_turns)

CAPTURE = "opencsd/etm/bugfix-exact-match"


def run(args: argparse.Namespace, scratch: Path) -> None:
    snapshot, output = args.corpus / CAPTURE, scratch / "output"
    if not snapshot.is_dir():
        print(f"\nThe real capture is skipped: there is no {snapshot}")
        return
    with open(args.corpus / "counts.tsv") as table:
        total = sum(int(row["instructions"]) for row in csv.DictReader(table, delimiter="\t")
                    if row["case"] == CAPTURE)
    measure(pipeline(snapshot, snapshot, "ndjson"), output)
    check_total(CAPTURE, instructions_in(output), total)
    ours = Contender(pipeline(snapshot, snapshot), output)
    take_turns(args.runs, [ours])
    # It leaves a log where it runs.
    lister = measure([["env", "-C", scratch, "trc_pkt_lister", "-ss_dir", snapshot.resolve(),
                       "-decode_only", "-logstdout"]], NOWHERE)
    print_table(f"A real capture of cc1, {total} instructions (trc_pkt_lister writes a listing)", [
        ["", "wall s", "CPU s", "ratio"],
        *([name, f"{each.wall:.3f}", f"{sum(each.cpu):.3f}", f"{each.wall / ours.median.wall:.1f}"]
          for name, each in [("pipeline", ours.median), ("trc_pkt_lister", lister)])])
