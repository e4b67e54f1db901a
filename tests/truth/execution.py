"""Runs one command under QEMU with the plugin, and reads the log that it leaves."""
import collections
import os
import pathlib
import shlex
import struct
import subprocess

HERE = pathlib.Path(__file__).resolve().parent
SLICE, MAP, FORK, EXEC, EXIT, COUNTS, SAMPLE = b"SMFXECP"
SAMPLE_KINDS = (None, "spe", "spe-branches", "instructions", "cycles", "stacks")

Entry = collections.namedtuple("Entry", "kind tid payload")


def build_plugin():
    """Compiles the plugin into the build directory, unless it is there and up to date."""
    plugin = HERE.parents[1] / os.environ.get("BUILD", "build") / "tests/truth/plugin.so"
    newest = max(source.stat().st_mtime for source in HERE.glob("plugin/*"))
    if not plugin.exists() or plugin.stat().st_mtime < newest:
        plugin.parent.mkdir(parents=True, exist_ok=True)
        partial = f"{plugin}.{os.getpid()}"
        subprocess.run(["cc", "-O2", "-flto", "-shared", "-fPIC", "-fvisibility=hidden",
                        "-D_GNU_SOURCE", "-o", partial, *HERE.glob("plugin/*.c")], check=True)
        os.replace(partial, plugin)
    return plugin


def read_log(path):
    with open(path, "rb") as log:
        for header in iter(lambda: log.read(12), b""):
            kind, tid, size = struct.unpack("<III", header)
            yield Entry(kind, tid, log.read(size))


def execute(args, command, pid, stem):
    """Returns the log's entries, which begin with the command's own exec."""
    program, *arguments = shlex.split(command)
    plugin = build_plugin()
    settings = dict(self=plugin, root=args.root, log=stem, first_pid=pid, pid=pid, limit=args.limit,
                    slice=args.slice, interrupt_period=args.interrupt_period,
                    return_stack=int(args.return_stack), stacks=int(args.stacks),
                    dense_timestamps=int(args.dense_timestamps), cycle_threshold=args.cycles,
                    sample_kind=SAMPLE_KINDS.index(args.sample), sample_period=args.period)
    # Registers are known only where a block starts, so each instruction is made one.
    stepping = ["-singlestep"] * (args.sample == "stacks")
    option = ",".join([str(plugin), *(f"{name}={value}" for name, value in settings.items())])
    status = subprocess.call(["qemu-aarch64", "-L", args.root, "-plugin", option, "-E", "LC_ALL=C",
                              *stepping, f"{args.root}{program}", *arguments],
                             stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    if status:
        raise SystemExit(f"record: {command} ended with status {status}")
    return [Entry(EXEC, pid, program.encode()), *read_log(f"{stem}.log")]


def inside(root, host_path):
    return "/" + str(pathlib.Path(host_path).relative_to(root))
