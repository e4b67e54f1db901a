"""Compares what etm-decode wrote with an `expect` section."""
import collections
import json
import re
import subprocess

ORDERED_TYPES = ("packet", "element", "call")
WEIGHTS = ("cycles", "nanoseconds")


class Output:
    """The records that etm-decode wrote, with images resolved and counts summed."""

    def __init__(self, case, text):
        self.case, self.counts, self.faults = case, collections.Counter(), []
        self.records = [json.loads(line) for line in text.splitlines()]
        self.paths = {image["id"]: image["path"] for image in self.all("image")}
        self.stacks = {node["id"]: node for node in self.all("stack")}
        for each in self.all("range"):
            self.add_range(each)
        for each in self.all("branch"):
            target = self.place(each, "to", "to_image") if "to" in each else None
            key = "branch", self.place(each, "from"), target, each["kind"], each.get("tid")
            self.counts[key] += each["count"]
        for each in self.all("stack"):
            self.counts["stack", self.stack_name(each)] += each["count"]
            for unit in WEIGHTS:
                self.counts["stack", self.stack_name(each), unit] += each.get(unit, 0)

    def all(self, *kinds):
        return [each for each in self.records if each["type"] in kinds]

    def place(self, record, field, image_field="image"):
        return self.paths[record[image_field]], int(record[field], 16)

    def add_range(self, record):
        first, last = self.place(record, "start"), self.place(record, "last")
        self.counts["range", first, last, record.get("tid")] += record["count"]
        self.counts["not_taken", first, last, record.get("tid")] += record.get("not_taken", 0)
        instructions = self.case.images[first[0]].count_instructions(first[1], last[1])
        if record["insns"] != instructions:
            self.faults.append(f"insns should be {instructions}: {record}")

    def function(self, record):
        path, offset = self.place(record, "offset")
        return self.case.images[path].function_at(offset)

    def stack_name(self, node):
        name = self.function(node) if "image" in node else "?"
        parent = self.stacks.get(node.get("parent"))
        return f"{self.stack_name(parent)};{name}" if parent else name


def wanted_counts(case, lines):
    counts = collections.Counter()
    for kind, *words in lines:
        if kind not in ("range", "branch", "stack"):
            continue
        fields = case.arguments(words)[1]
        count, tid = fields.get("count", 1), fields.get("tid")
        if kind == "range":
            key = case.place(words[0]), case.place(words[1]), tid
            counts[("range", *key)] += count
            counts[("not_taken", *key)] += fields.get("not_taken", 0)
        elif kind == "branch":
            target = None if words[1] == "?" else case.place(words[1])
            counts["branch", case.place(words[0]), target, words[2], tid] += count
        else:
            counts["stack", words[0]] += count
            for unit in WEIGHTS:
                counts["stack", words[0], unit] += fields.get(unit, 0)
    return counts


def describe(case, key):
    def word(part):
        return case.images[part[0]].describe(part[1]) if isinstance(part, tuple) else str(part)

    return " ".join(word(part) for part in key if part is not None)


def count_differences(output, lines):
    want, got = wanted_counts(output.case, lines), output.counts
    only_stacks = any(key[0] == "stack" for key in want)
    for key in sorted(want.keys() | got.keys(), key=repr):
        if want[key] != got[key] and (key[0] == "stack") == only_stacks:
            yield f"{describe(output.case, key)}: {got[key]}, should be {want[key]}"


def has_fields(output, record, words):
    """A field's value may be a label; `function` is the one that holds the record's offset."""
    if "offset" in record and "image" in record:
        record = dict(record, function=output.case.evaluate(output.function(record)))
    for key, value in output.case.arguments(words)[1].items():
        spellings = [value, str(value)] + ([hex(value)] if isinstance(value, int) else [])
        if record.get(key, "absent") not in spellings:
            return False
    return True


def gap_differences(output, lines):
    gaps, wanted = output.all("gap"), [words[1:] for words in lines if words[0] == "gap"]
    for reason, *words in wanted:
        if not any(gap["reason"] == reason and has_fields(output, gap, words) for gap in gaps):
            yield f"no gap {reason} {' '.join(words)} among {gaps}"
    yield from (f"unwanted {gap}" for gap in gaps if gap["reason"] not in [w[0] for w in wanted])
    total = sum(gap.get("count", 1) for gap in gaps)
    for end in output.all("end"):
        if end.get("gaps", 0) != total:
            yield f"the gaps add up to {total}: {end}"


def order_differences(output, lines):
    wanted = [words for words in lines if words[0] in ORDERED_TYPES]
    got = output.all(*ORDERED_TYPES)
    for index, (words, record) in enumerate(zip(wanted, got)):
        if record["type"] != words[0] or not has_fields(output, record, words[1:]):
            yield f"record {index} should be {' '.join(words)}: {record}"
    if len(wanted) != len(got):
        yield f"{len(got)} ordered records, should be {len(wanted)}"


def missing_records(output, lines):
    for _, kind, *words in (words for words in lines if words[0] == "record"):
        if not any(has_fields(output, record, words) for record in output.all(kind)):
            yield f"no {kind} {' '.join(words)} among {output.all(kind)}"


def differences(case, lines, process):
    """What is wrong with a finished run of etm-decode, as lines for people."""
    status = next((int(words[1]) for words in lines if words[0] == "status"), 0)
    if process.returncode != status:
        yield f"exit status {process.returncode}, should be {status}: {process.stderr}"
        return
    for kind, *words in lines:
        if kind == "says" and not re.search(words[0], process.stderr):
            yield f"stderr lacks '{words[0]}': {process.stderr}"
        if kind == "silent" and process.stderr:
            yield f"stderr should be empty: {process.stderr}"
    output = Output(case, process.stdout)
    if bool(output.all("end")) != (status == 0):
        yield "a stream has its end record when, and only when, the command succeeds"
    if status == 0:
        yield from output.faults
        yield from count_differences(output, lines)
        yield from gap_differences(output, lines)
        yield from order_differences(output, lines)
        yield from missing_records(output, lines)


def decode(root, engine, options, stream):
    choice = [] if engine == "default" else ["--engine", engine]
    return subprocess.run(["etm-decode", "--symfs", root, *choice, *options], input=stream,
                          capture_output=True, text=True, timeout=60)
