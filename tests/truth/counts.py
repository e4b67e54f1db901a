"""Sums the threads' true counts, and writes them. A place is a path and a file offset."""
import collections

from execution import inside

ROOT_STACKS = {0: (), 1: ("?",)}
NO_PLACES = {0: "kernel", 1: "unknown"}


class Counts:
    def __init__(self, root):
        self.root = root
        self.binaries = collections.defaultdict(lambda: {k: collections.Counter() for k in "RB"})
        self.stacks, self.cycles = collections.Counter(), collections.Counter()

    def add_thread(self, text, times=1):
        paths, tables = {}, collections.defaultdict(list)
        for line in text.splitlines():
            kind, first, rest = line.split(" ", 2)
            if kind == "P":
                paths[int(first, 16)] = inside(self.root, rest)
            else:
                *key, value = (int(number, 16) for number in (first, *rest.split()))
                tables[kind].append([*key, value if kind == "N" else value * times])

        def place(number):
            return paths[number >> 40], number % (1 << 40)

        for kind in "RB":
            for first, second, count in tables[kind]:
                (binary, first), (other, second) = place(first), place(second)
                self.binaries[binary][kind][first, second if other == binary else 0] += count
        sites = dict(ROOT_STACKS)
        for parent, site, node in sorted(tables["N"], key=lambda row: row[2]):
            sites[node] = (*sites[parent], "%s+%x" % place(site))
        for node, start, count in tables["I"]:
            self.stacks[";".join((*sites[node], "%s+%x" % place(start)))] += count
        for start, _, count in tables["Y"]:
            self.cycles[NO_PLACES.get(start) or "%s+%x" % place(start)] += count

    def write_truth(self, path):
        """AutoFDO text in file offsets. A branch that leaves its binary has target 0."""
        with open(path, "w") as out:
            for binary, tables in sorted(self.binaries.items()):
                for kind, arrow, tail in (("R", "-", "0\n"), ("B", "->", f"// {binary}\n\n")):
                    out.write(f"{len(tables[kind])}\n")
                    out.writelines(f"{first:x}{arrow}{second:x}:{count}\n"
                                   for (first, second), count in sorted(tables[kind].items()))
                    out.write(tail)

    def write_stacks(self, path):
        """Folded lines: the call sites from the root, the start of a range, its instructions."""
        with open(path, "w") as out:
            out.writelines(f"{stack} {count}\n" for stack, count in sorted(self.stacks.items()))

    def write_cycles(self, path):
        """The cycles that known counts cover, by the start of a range or "kernel"; and how many
        counts were "unknown"."""
        with open(path, "w") as out:
            out.writelines(f"{place} {count}\n" for place, count in sorted(self.cycles.items()))
