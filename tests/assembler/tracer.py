"""A model of a trace unit that picks at random among the encodings of what it is told."""
from packets import address_forms
from programs import CALL_KINDS

RETURN_STACK_DEPTH = 15


class Tracer:
    """Writes the lines of a `trace` section. `features` are the words of its `unit` line."""

    def __init__(self, random, features, depth):
        self.random, self.features, self.depth = random, features, depth
        self.lines, self.atoms, self.uncommitted, self.ticks = [], "", 0, 1
        self.history, self.returns = [0, 0, 0], []
        self.dense = random.random() < 0.5

    def chance(self, probability):
        return self.random.random() < probability

    def put(self, line):
        while self.atoms:
            count = self.random.choice([1, 2, 3, 4, 5, 24, 24])
            self.lines.append(f"\tatoms {self.atoms[:count]}")
            self.atoms = self.atoms[count:]
        self.lines += [f"\t{line}"] * bool(line)

    def put_address(self, packet, address, context=""):
        forms = [form for form in address_forms(address, self.history)
                 if form.startswith("long") or not context]
        form = forms[0] if self.chance(0.7) else self.random.choice(forms)
        self.put(f"{packet} {address:#x} {form} {context}")
        self.history = [address, *self.history[:2]]

    def locate(self, address, context):
        """After an A-sync the upper half of an address is known only once the context is."""
        if self.chance(0.5):
            self.put(f"context {context}")
            self.put_address("address", address)
        else:
            self.put(f"address {address:#x} {context}")
            self.history = [address, *self.history[:2]]

    def synchronise(self, address, context, trace_on=False):
        self.commit(self.uncommitted)
        self.put("sync")
        self.put("info flags=1 threshold=16" if "cycle_counts" in self.features else "info")
        self.history, self.returns = [0, 0, 0], []
        if trace_on:
            self.put("trace_on")
        self.locate(address, context)

    def resume(self, address, context):
        self.put("trace_on")
        self.returns = []
        self.locate(address, context)

    def finish(self, packet=""):
        self.commit(self.uncommitted)
        self.put(packet)

    def add_elements(self, count):
        """Elements beyond the depth commit themselves."""
        self.uncommitted = min(self.uncommitted + count, self.depth)

    def commit(self, count):
        in_cycle_count = "commit_in_cycle_counts" in self.features and self.chance(0.7)
        if count and not in_cycle_count:
            self.put(f"commit {count}")
        elif count:
            formats = ["cycles1 300", "cycles1"] + ["cycles2 9"] * (count <= 16)
            self.put(f"{self.random.choice(formats + ['cycles3 2'] * (count <= 4))} commit={count}")
        self.uncommitted -= count

    def atom(self, taken, may_mispredict):
        self.add_elements(1)
        if may_mispredict and self.depth > 3 and self.chance(0.1):
            self.atoms += "EN"[taken]
            self.wrong_path(mispredicted=True)
        else:
            self.atoms += "NE"[taken]

    def wrong_path(self, mispredicted=False):
        """Atoms and addresses that are then cancelled."""
        count = self.random.randint(not mispredicted, 3)
        if self.uncommitted + count > self.depth:
            self.commit(self.uncommitted + count - self.depth)
        for _ in range(count):
            self.atoms += self.random.choice("EN")
            if self.chance(0.3):
                self.put_address("address", self.history[0] ^ 4 * self.random.randrange(1 << 17))
        if mispredicted and (count == 0 or self.chance(0.5)):
            self.put(f"mispredict cancel={count}")
        else:
            self.put(f"cancel {count} mispredict={int(mispredicted)}")

    def source(self, address):
        """Stands for this branch, and for the untaken ones whose atoms are still to be written."""
        if self.depth == 0:
            self.atoms = self.atoms.rstrip("N")
        self.add_elements(1)
        self.put_address("source", address)

    def branch(self, block, taken, target, context=""):
        indirect = taken and block.kind is not None and block.target is None
        links = block.kind in CALL_KINDS
        if taken and block.kind and "ete" in self.features and self.chance(0.1):
            self.source(block.address + 4 * (block.length - 1))
        else:
            self.atom(taken, block.kind == "conditional")
        self.interject()
        predicted = indirect and not context and self.returns[-1:] == [target]
        if predicted:
            self.returns.pop()
        elif context:
            self.locate(target, context)
        elif indirect or taken and block.kind and "branch_broadcast" in self.features:
            self.put_address("address", target)
        if links and "return_stack" in self.features:
            self.returns = [*self.returns, block.next.address][-RETURN_STACK_DEPTH:]
        if self.depth > 3 and self.chance(0.05):
            self.wrong_path()

    def exception(self, resume):
        self.add_elements(1)
        self.put(f"exception {self.random.choice(['irq', 'fiq', 'data_fault', 'trap'])}")
        self.put_address("address", resume)

    def interject(self):
        """Packets that do not steer."""
        if not self.chance(0.6 if self.dense else 0.15):
            return
        self.commit(self.random.randint(0, self.uncommitted))
        self.ticks += self.random.getrandbits(self.random.choice([3, 12, 40]))
        choices = [f"timestamp {self.ticks}"]
        choices += [] if self.dense else ["event 3", "ignore", "timestamp_marker", ""]
        if "cycle_counts" in self.features:
            choices.append(f"timestamp {self.ticks} cycles=4000")
        if "cycle_counts" in self.features and "commit_in_cycle_counts" not in self.features:
            choices += ["cycles1 2000", "cycles1", "cycles2 7", "cycles3 1"]
        if "ete" in self.features and not self.dense:
            choices.append(f"instrumentation {self.random.getrandbits(64)}")
        self.put(self.random.choice(choices))
