"""Makes perf.data files with the real perf, and takes them apart."""

import re
import struct
import subprocess
from collections import Counter

from harness import need

SAMPLE, MMAP2 = 9, 10


def perf(sear, *words, **options):
    need("perf")
    done = subprocess.run(["perf", *words], capture_output=True,
                          **sear.options(env={"HOME": str(sear.folder)}, encoding=None, errors=None, **options))
    assert done.returncode == 0, done.stderr
    return done.stdout


def record(sear, flags, *command):
    """Leaves no copy of the binaries in ~/.debug."""
    flags = flags.split()
    events = [] if "-e" in flags else ["-e", "cpu-clock:u"]
    return perf(sear, "record", "-q", "-N", "--user-callchains", "-o", "perf.data", *events, *flags, "--", *command)


def script_stacks(sear, name="perf.data"):
    """How many samples have each stack of symbols, root first."""
    text = perf(sear, "script", "-i", name, "--no-inline", "-F", "tid,ip,sym").decode()
    samples = text.split("\n\n") if "\t" in text else text.splitlines()
    return Counter(tuple(reversed(re.findall(r"[0-9a-f]+ (\S+)$", sample, re.MULTILINE))) for sample in samples
                   if sample.strip())


def split_pipe_form(data):
    """The header, and the records as (type, bytes)."""
    records, at = [], 16
    while at < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        records.append((kind, data[at:at + size]))
        at += size
    return data[:16], records
