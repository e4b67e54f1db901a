"""Encodes ETMv4 and ETE packets. Each public method of Encoder is a line of a `trace` section."""

EXCEPTION_TYPES = {"reset": 0, "halt": 1, "call": 2, "trap": 3, "serror": 4, "alignment": 0xa,
                   "instruction_fault": 0xb, "data_fault": 0xc, "irq": 0xe, "fiq": 0xf,
                   "transaction_failure": 0x18}
RESOLUTION_ATOMS = ["", "E", "EE", "N"]

# The header of each form for A64 and A32; for T32 it is one more.
ADDRESS_HEADERS = {"match": 0x90, "short": 0x95, "long32": 0x9a, "long64": 0x9d}
CONTEXT_ADDRESS_HEADERS = {"long32": 0x82, "long64": 0x85}
Q_HEADERS = {"match": 0xa0, "short": 0xa5, "long32": 0xaa}
SOURCE_HEADERS = {"match": 0xb0, "short": 0xb4, "long32": 0xb6, "long64": 0xb8}


def atom_headers():
    """The header for each run of atoms, oldest first, that one packet can hold."""
    headers = {"NEEE": 0xdc, "NNNN": 0xdd, "NENE": 0xde, "ENEN": 0xdf,
               "NNNNN": 0xd5, "NENEN": 0xd6, "ENENE": 0xd7, "NEEEE": 0xf5}
    for count, base in ((1, 0xf6), (2, 0xd8), (3, 0xf8)):
        for bits in range(1 << count):
            headers["".join("NE"[bits >> i & 1] for i in range(count))] = base + bits
    for extra in range(21):
        headers["E" * (extra + 3) + "E"] = 0xc0 + extra
        headers["E" * (extra + 3) + "N"] = 0xe0 + extra
    return headers


ATOM_HEADERS = atom_headers()


def leb128(value):
    groups = [value >> shift & 0x7f for shift in range(0, value.bit_length() or 1, 7)]
    return [group | 0x80 for group in groups[:-1]] + groups[-1:]


def little_endian(value, size):
    return list((value % (1 << 8 * size)).to_bytes(size, "little"))


def address_forms(address, history):
    """The forms that can give an A64 or A32 address after these three."""
    changed = address ^ history[0]
    possible = {"match": address in history, "short": changed >> 17 == 0,
                "long32": changed >> 32 == 0, "long64": True}
    return [form for form, fits in possible.items() if fits]


def context_payload(id=None, vmid=None, el=0, aarch32=False, secure=False):
    info = el | (not aarch32) << 4 | (not secure) << 5
    info |= (vmid is not None) << 6 | (id is not None) << 7
    return [info, *(byte for n in (vmid, id) if n is not None for byte in little_endian(n, 4))]


class Encoder:
    def __init__(self):
        self.data = bytearray()
        self.history = [0, 0, 0]
        self.last_timestamp = None

    def raw(self, *values):
        self.data.extend(values)

    def start(self, address, id=7, **context):
        """All that a decoder needs to begin: A-sync, Trace Info, Trace On, address and context."""
        self.sync()
        self.info()
        self.resume(address, id=id, **context)

    def resume(self, address, el=0, **context):
        self.trace_on()
        self.address(address, el=el, **context)

    def sync(self):
        self.raw(*[0] * 11, 0x80)

    def info(self, flags=0, key=None, uncommitted=None, threshold=None):
        sections = [flags, key, uncommitted, threshold]
        self.raw(0x01, sum((value is not None) << bit for bit, value in enumerate(sections)))
        self.raw(*(byte for value in sections if value is not None for byte in leb128(value)))
        self.history, self.last_timestamp = [0, 0, 0], None

    def trace_on(self):
        self.raw(0x04)

    def discard(self):
        self.raw(0x00, 0x03)

    def overflow(self):
        self.raw(0x00, 0x05)

    def exception_return(self):
        self.raw(0x07)

    def transaction_start(self):
        self.raw(0x0a)

    def transaction_commit(self):
        self.raw(0x0b)

    def ignore(self):
        self.raw(0x70)

    def event(self, bits):
        self.raw(0x70 | bits)

    def timestamp_marker(self):
        self.raw(0x88)

    def instrumentation(self, value, el=0):
        self.raw(0x09, el, *little_endian(value, 8))

    def atoms(self, *runs):
        """Each run takes as few packets as it can."""
        for run in runs:
            while run:
                count = next(n for n in range(24, 0, -1) if run[:n] in ATOM_HEADERS)
                self.raw(ATOM_HEADERS[run[:count]])
                run = run[count:]

    def timestamp(self, ticks, cycles=None):
        """Gives only the low bits that changed, but all of them after a Trace Info."""
        bits = 64 if self.last_timestamp is None else (ticks ^ self.last_timestamp).bit_length()
        payload = [0x80 | ticks >> shift & 0x7f for shift in range(0, min(bits or 1, 56), 7)]
        if bits > 56:
            payload.append(ticks >> 56)
        else:
            payload[-1] &= 0x7f
        self.raw(0x02 if cycles is None else 0x03, *payload)
        self.raw(*([] if cycles is None else leb128(cycles)))
        self.last_timestamp = ticks

    def cycles1(self, count=None, commit=None):
        self.raw(0x0f if count is None else 0x0e)
        self.raw(*(byte for n in (commit, count) if n is not None for byte in leb128(n)))

    def cycles2(self, count, commit=1, depth=None):
        """With the unit's speculation depth, the commit counts from 15 below that."""
        field = commit - (1 if depth is None else depth - 15)
        self.raw(0x0c if depth is None else 0x0d, field << 4 | count)

    def cycles3(self, count, commit=1):
        self.raw(0x10 | commit - 1 << 2 | count)

    def commit(self, count):
        self.raw(0x2d, *leb128(count))

    def cancel(self, count, mispredict=False):
        self.raw(0x2e | mispredict, *leb128(count))

    def mispredict(self, atoms="", cancel=0):
        """One byte that adds atoms, then cancels, then flips the newest atom left."""
        if cancel < 2:
            self.raw(0x30 | cancel << 2 | RESOLUTION_ATOMS.index(atoms))
        else:
            self.raw(0x38 | cancel - 2 << 1 | RESOLUTION_ATOMS[:2].index(atoms))

    def exception(self, kind, at_target=False):
        """An `address` follows. With at_target it is also the target of the last branch."""
        self.raw(0x06, EXCEPTION_TYPES[kind] << 1 | (0x40 if at_target else 0x01))

    def addressless_exception(self, kind):
        """ETE's reset and transaction failure, where an Ignore stands for the address."""
        self.exception(kind)
        self.ignore()
        self._remember(0)

    def context(self, unchanged=False, **fields):
        self.raw(*([0x80] if unchanged else [0x81, *context_payload(**fields)]))

    def address(self, address, form="long64", thumb=False, **context):
        self._address(CONTEXT_ADDRESS_HEADERS if context else ADDRESS_HEADERS, address, form, thumb)
        self.raw(*(context_payload(**context) if context else []))

    def source(self, address, form="long64"):
        self._address(SOURCE_HEADERS, address, form)

    def q(self, count=None, address=None, form="long32"):
        """Without an address of its own, an `address` follows."""
        if address is None:
            self.raw(0xaf if count is None else 0xac)
        else:
            self._address(Q_HEADERS, address, form)
        self.raw(*([] if count is None else leb128(count)))

    def _address(self, headers, address, form, thumb=False):
        if form not in address_forms(address, self.history):
            raise ValueError(f"the {form} form cannot give {address:#x} here")
        low_bit = 1 if thumb else 2
        low = address >> low_bit & 0x7f
        if form == "match":
            self.raw(headers[form] + self.history.index(address))
        elif form == "short" and (address ^ self.history[0]) >> low_bit + 7 == 0:
            self.raw(headers[form] + thumb, low)
        elif form == "short":
            self.raw(headers[form] + thumb, 0x80 | low, address >> low_bit + 7 & 0xff)
        else:
            second = address >> 8 & 0xff if thumb else address >> 9 & 0x7f
            upper = little_endian(address >> 16, 2 if form == "long32" else 6)
            self.raw(headers[form] + thumb, low, second, *upper)
        self._remember(address)

    def _remember(self, address):
        self.history = [address, *self.history[:2]]
