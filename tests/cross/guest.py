"""Runs jobs with the real sear in a full-system QEMU, whose stock Debian kernel has a PMU.

One instruction takes one cycle and one nanosecond there, so results do not depend on the host's load.
"""

import re
import stat
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import PROGRAMS, ROOT, need, tool
from targets import cross_build, cross_compile, fetched, sysroot

X60 = "mvendorid=0x710,marchid=0x8000000058000001,mimpid=0x1000000049772200"
MACHINES = {
    "aarch64": ("aarch64", "max,pauth-impdef=on", "ttyAMA0"),
    "riscv64": ("riscv64", "rv64,sscofpmf=true", "ttyS0"),
    "x60": ("riscv64", f"rv64,sscofpmf=false,{X60}", "ttyS0"),
}
NOBODY = 65534


@dataclass
class Job:
    command: str
    user: int = NOBODY
    paranoid: int = 2


@dataclass
class Outcome:
    status: int
    folder: Path

    def text(self, name):
        return (self.folder / name).read_text()


def archive(entries):
    """An initramfs of {path: (mode, contents)}."""
    data = bytearray()
    for number, (path, (mode, contents)) in enumerate([*entries.items(), ("TRAILER!!!", (0, b""))], 1):
        fields = [number, mode, 0, 0, 1, 0, len(contents), 0, 0, 0, 0, len(path) + 1, 0]
        for part in (b"070701" + b"".join(b"%08x" % field for field in fields) + path.encode() + b"\0", contents):
            data += part
            data += bytes(-len(data) % 4)
    return data


def libraries(target, names):
    """These libraries and all that they need, by name."""
    found, waiting = {}, list(names)
    while waiting:
        name = waiting.pop()
        if name not in found:
            found[name] = sysroot(target) / "usr" / "lib" / f"{target}-linux-gnu" / name
            waiting += needed_by(found[name])
    return found


def needed_by(binary):
    return re.findall(r"NEEDED.*\[(.*)\]", tool("readelf", "-d", binary))


def files_of_guest(target, folder, programs):
    files = {"init": cross_compile(target, ROOT / "tests" / "cross" / "init.c", folder / "init"), "bin/sear": folder / "sear"}
    files["bin/libsear-sampler.so"] = cross_build(target) / "libsear-sampler.so"
    tool(f"{target}-linux-gnu-strip", "-o", folder / "sear", cross_build(target) / "sear")
    for name, (source, *flags) in programs.items():
        files[f"bin/{name}"] = cross_compile(target, PROGRAMS / source, folder / name, "-fno-optimize-sibling-calls", *flags)
    needed = libraries(target, [*needed_by(folder / "sear"), "libpfm.so.4", "libgcc_s.so.1"])
    return files | {f"lib/{name}": path for name, path in needed.items()}


def run_jobs(machine, folder, programs, jobs):
    """`programs` is {name: (source, flag...)}, and ends up in /bin. Returns an Outcome for each name in `jobs`."""
    target, cpu, console = MACHINES[machine]
    need(f"qemu-system-{target}")
    folder = Path(tempfile.mkdtemp(dir=folder))
    folder.chmod(0o755)
    words = [word for name, job in jobs.items() for word in (name, job.user, job.paranoid, *f"/bin/{job.command}".split(), "")]
    entries = {name: (stat.S_IFDIR | 0o777, b"") for name in ("bin", "lib", "dev", "proc", "sys", "tmp")}
    entries |= {name: (stat.S_IFREG | 0o755, path.read_bytes()) for name, path in files_of_guest(target, folder, programs).items()}
    entries["jobs"] = (stat.S_IFREG | 0o644, "".join(f"{word}\0" for word in words).encode())
    (folder / "initrd").write_bytes(archive(entries))
    done = subprocess.run(
        [f"qemu-system-{target}", "-M", "virt", "-cpu", cpu, "-icount", "shift=0,sleep=off", "-m", "256", "-nic", "none",
         "-display", "none", "-monitor", "none", "-serial", "stdio", "-no-reboot", "-initrd", folder / "initrd",
         "-kernel", fetched(target, "kernel") / "image",
         "-append", f"console={console} loglevel=1 panic=-1 cryptomgr.notests PATH=/bin"],
        stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=900)
    assert "@done" in done.stdout, done.stdout[-3000:] + done.stderr
    for job, name, data in re.findall(r"^@file (\S+) (\S+) =(\w*)$", done.stdout, re.MULTILINE):
        (folder / "out" / job).mkdir(parents=True, exist_ok=True)
        with open(folder / "out" / job / name, "ab") as file:
            file.write(bytes.fromhex(data))
    return {job: Outcome(int(status), folder / "out" / job)
            for job, status in re.findall(r"^@status (\S+) (\S+)$", done.stdout, re.MULTILINE)}
