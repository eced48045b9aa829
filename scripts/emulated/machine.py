"""Runs jobs in a full-system QEMU, with Debian's kernel and the sear that was built for it."""

import mmap
import os
import re
import stat
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TARGETS = ("aarch64", "riscv64")
NOBODY = 65534
TIMED_OUT = 124
# As in init.c.
STDOUT, STDERR, FILE_NAME, FILE_DATA, ENDED = range(1, 6)
CHANNEL_BYTES = 256 << 20
# What sear loads only when it needs it, and what most programs need.
LIBRARIES = ["libpfm.so.4", "libgcc_s.so.1", "libm.so.6"]
# Parts of the kernel that no job needs, and that take most of the time to boot.
SKIPPED_AT_BOOT = ["trace_eval_init", "tracer_init_tracefs", "init_blk_tracer", "init_kprobe_trace", "cubictcp_register",
                   "bpf_tcp_ca_kfunc_init", "bpf_dummy_struct_ops_init", "jent_mod_init", "load_system_certificate_list",
                   "crypto_kdf108_init"]

Entries = dict[str, tuple[int, bytes]]


class GuestError(Exception):
    pass


@dataclass
class Machine:
    target: str
    build: Path
    cpu: str = ""  # QEMU's own words, in place of those that follow from vector_bits
    vector_bits: int = 0  # of SVE or RVV, or 0 for a CPU without them
    cpus: int = 1
    memory_mb: int = 1024
    icount: bool = False  # an instruction takes one cycle and one nanosecond, whatever the host's load
    kernel: str = ""  # 16k or sv39
    packages: Sequence[str] = ()  # as scripts/fetch-target names them

    def cpu_words(self) -> str:
        if self.cpu:
            return self.cpu
        if self.target == "aarch64":
            vectors = f"sve-max-vq={self.vector_bits // 128}" if self.vector_bits else "sve=off"
            return f"max,pauth-impdef=on,sme=off,{vectors}"
        return "rv64,sscofpmf=true" + (f",v=true,vext_spec=v1.0,vlen={self.vector_bits}" if self.vector_bits else "")


@dataclass
class Job:
    command: Sequence[str | Path]
    files: Sequence[Path] = ()  # for its folder
    user: int = NOBODY
    paranoid: int = 2
    seconds: int = 0  # by the guest's clock; 0 for no limit


@dataclass
class Outcome:
    status: int = 0  # negative for a signal
    cpu_ns: int = 0  # of all its processes, and of the kernel for them. With icount, these are instructions
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    files: dict[str, bytearray] = field(default_factory=dict)  # those that it made or changed

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, contents in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(contents)


def output_of(*words: str | Path) -> str:
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise GuestError(f"{words[0]} failed")
    return done.stdout


@cache
def fetched(target: str, part: str) -> Path:
    return Path(output_of(ROOT / "scripts" / "fetch-target", target, part).strip())


def compiler(target: str, language: str = "gcc") -> list[str]:
    """The words that compile against the guest's own C library."""
    root, triple = fetched(target, "sysroot"), f"{target}-linux-gnu"
    headers = [f"-isystem{root}/usr/include/{triple}", f"-isystem{root}/usr/include"] if language == "gcc" else []
    return [f"{triple}-{language}", f"--sysroot={root}", *headers, f"-B{root}/usr/lib/{triple}", "-O2", "-D_GNU_SOURCE", "-pthread"]


def archive(entries: Entries) -> Iterator[bytes]:
    """An initramfs of {path: (mode, contents)}."""
    for number, (path, (mode, contents)) in enumerate([*entries.items(), ("TRAILER!!!", (0, b""))], 1):
        name = os.fsencode(path) + b"\0"
        owner = NOBODY if path.startswith("tmp/") else 0
        fields = [number, mode, owner, owner, 1, 0, len(contents), 0, 0, 0, 0, len(name), 0]
        for part in (b"070701" + b"".join(b"%08x" % value for value in fields) + name, contents):
            yield part
            yield bytes(-len(part) % 4)


def entries_of(path: Path, name: str) -> Entries:
    """A file, or a folder with all that it holds."""
    if not path.is_dir():
        return {name: (path.stat().st_mode | 0o444, path.read_bytes())}
    entries = {name: (stat.S_IFDIR | 0o755, b"")}
    for inner in sorted(path.iterdir()):
        if inner.is_symlink():
            entries[f"{name}/{inner.name}"] = (stat.S_IFLNK | 0o777, os.fsencode(inner.readlink()))
        else:
            entries |= entries_of(inner, f"{name}/{inner.name}")
    return entries


def libraries(target: str, binaries: Iterable[Path]) -> Entries:
    """All in the sysroot that these need."""
    folder = f"usr/lib/{target}-linux-gnu"
    found: dict[str, Path] = {}
    names, waiting = set(LIBRARIES), list(binaries)
    while waiting:
        listing = subprocess.run(["readelf", "-d", *waiting], capture_output=True, text=True, errors="replace").stdout
        names |= set(re.findall(r"NEEDED.*\[(.*)\]", listing))
        new = {name: path for name in names - found.keys() if (path := fetched(target, "sysroot") / folder / name).exists()}
        found |= new
        waiting = list(new.values())
    return {f"{'usr/lib' if name.startswith('ld-') else folder}/{name}": (stat.S_IFREG | 0o755, path.read_bytes())
            for name, path in sorted(found.items())}


def first_process(machine: Machine) -> Path:
    program, source = machine.build / "guest-init", HERE / "init.c"
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        unfinished = program.with_suffix(f".{os.getpid()}")
        output_of(*compiler(machine.target), source, "-o", unfinished)
        unfinished.rename(program)
    return program


def root_of(machine: Machine, programs: Mapping[str, Path], jobs: Mapping[str, Job]) -> Entries:
    if not (machine.build / "sear").exists():
        raise GuestError(f"there is no {machine.build}/sear; run `make cross-{machine.target}`")
    entries = {name: (stat.S_IFDIR | 0o755, b"") for name in
               ("dev", "etc", "proc", "sys", "usr", "usr/bin", "usr/lib", f"usr/lib/{machine.target}-linux-gnu")}
    entries |= {name: (stat.S_IFDIR | 0o1777, b"") for name in ("tmp", "home")}
    entries |= {name: (stat.S_IFLNK | 0o777, f"usr/{name}".encode()) for name in ("bin", "lib")}
    for package in machine.packages:
        entries |= entries_of(fetched(machine.target, package) / "usr", "usr")
    own = [path for pattern in ("sear", "sear-*", "libsear-*.so", "preload") for path in machine.build.glob(pattern)]
    files = {"init": first_process(machine)}
    files |= {f"usr/bin/{name}": path for name, path in ({path.name: path for path in own} | dict(programs)).items()}
    words: list[object] = []
    for name, job in jobs.items():
        entries[f"tmp/{name}"] = (stat.S_IFDIR | 0o777, b"")
        files |= {f"tmp/{name}/{path.absolute().name}": path for path in job.files}
        words += [name, job.user, job.paranoid, job.seconds, len(job.command), *job.command]
    for name, path in files.items():
        entries |= entries_of(path, name)
    entries["jobs"] = (stat.S_IFREG | 0o644, b"".join(os.fsencode(f"{word}\0") for word in words))
    return entries | libraries(machine.target, files.values())


def qemu_words(machine: Machine, folder: Path) -> list[str]:
    console = "ttyAMA0" if machine.target == "aarch64" else "ttyS0"
    settings = [f"console={console}", "loglevel=1", "panic=-1", "cryptomgr.notests", "mitigations=off", "lsm=yama", "audit=0",
                "init_on_alloc=0", f"initcall_blacklist={','.join(SKIPPED_AT_BOOT)}", *["no4lvl"] * (machine.kernel == "sv39"),
                "PATH=/usr/bin", "HOME=/home"]
    if machine.target == "aarch64" and machine.vector_bits:
        settings.append(f"sysctl.abi.sve_default_vector_length={machine.vector_bits // 8}")
    kernel = fetched(machine.target, "kernel-16k" if machine.kernel == "16k" else "kernel")
    return [f"qemu-system-{machine.target}", "-M", "virt", "-cpu", machine.cpu_words(), "-smp", str(machine.cpus),
            "-m", str(machine.memory_mb), *["-icount", "shift=0,sleep=off"] * machine.icount, "-nodefaults", "-display", "none",
            "-serial", "stdio", "-no-reboot", "-kernel", f"{kernel}/image", "-initrd", f"{folder}/initrd", "-append", " ".join(settings),
            "-object", f"memory-backend-file,id=channel,share=on,size={CHANNEL_BYTES},mem-path={folder}/channel",
            "-device", "ivshmem-plain,memdev=channel,addr=1"]


def messages(qemu: "subprocess.Popen[bytes]", channel: mmap.mmap, seconds: float) -> Iterator[tuple[int, bytes]]:
    deadline, at, running = time.monotonic() + seconds, 8, True
    while running:
        time.sleep(0.02)
        running = qemu.poll() is None and time.monotonic() < deadline
        while at <= 8 * struct.unpack_from("<Q", channel)[0]:
            kind, size = struct.unpack_from("<QQ", channel, at)
            yield kind, channel[at + 16:at + 16 + size]
            at += 16 + size + -size % 8


def collect(incoming: Iterator[tuple[int, bytes]], on_output: Callable[[int, bytes], None] | None) -> Iterator[Outcome]:
    outcome, file = Outcome(), bytearray()
    for kind, data in incoming:
        if kind in (STDOUT, STDERR):
            (outcome.stdout if kind == STDOUT else outcome.stderr).extend(data)
            if on_output:
                on_output(kind, data)
        elif kind == FILE_NAME:
            file = outcome.files[os.fsdecode(data).removeprefix("./")] = bytearray()
        elif kind == FILE_DATA:
            file += data
        else:
            outcome.status, outcome.cpu_ns = struct.unpack("<qq", data)
            yield outcome
            outcome = Outcome()


def run(machine: Machine, jobs: Mapping[str, Job], programs: Mapping[str, Path] = {}, seconds: float = 1800,
        on_output: Callable[[int, bytes], None] | None = None) -> dict[str, Outcome]:
    """Boots once, and runs the jobs in turn. `programs` join sear on the path, and `seconds` are the host's."""
    with tempfile.TemporaryDirectory(prefix="sear-guest-") as name:
        folder = Path(name)
        with open(folder / "initrd", "wb") as initrd:
            initrd.writelines(archive(root_of(machine, programs, jobs)))
        with open(folder / "channel", "w+b") as shared, open(folder / "console", "wb") as console:
            shared.truncate(CHANNEL_BYTES)
            with subprocess.Popen(qemu_words(machine, folder), stdin=subprocess.DEVNULL, stdout=console, stderr=console) as qemu:
                try:
                    outcomes = dict(zip(jobs, collect(messages(qemu, mmap.mmap(shared.fileno(), 0), seconds), on_output)))
                finally:
                    qemu.kill()
        if len(outcomes) < len(jobs):
            last_words = (folder / "console").read_text(errors="replace")[-3000:]
            raise GuestError(f"the machine stopped or ran out of time at `{list(jobs)[len(outcomes)]}`\n{last_words}")
        return outcomes
