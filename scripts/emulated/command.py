"""Runs a command in an emulated machine, with sear on its path and the FILEs in its folder.

It passes on the command's output and status: 128 and the number for a signal, 124 if time ran out, and 125 if the machine
failed. The command runs as `nobody`, and reads no input. The AArch64 CPU has pointer authentication and BTI.

Example:
  scripts/in-guest aarch64 ./app --get . -- sear count -o app.sear ./app
"""

import argparse
import signal
import sys
from pathlib import Path

from emulated.machine import NOBODY, ROOT, STDOUT, TARGETS, GuestError, Job, Machine, run

PACKAGES = ["shell", "perl", "python3", "xz", "gcc", "valgrind"]
KERNELS = {"aarch64": "16k", "riscv64": "sv39"}
OWN_FAILURE = 125
# The host ends a machine that has not kept its own limit this much later.
BOOT_SECONDS = 60


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("in-guest", "%(prog)s TARGET [OPTION...] [FILE...] -- COMMAND", __doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("target", metavar="TARGET", choices=TARGETS, help=" or ".join(TARGETS))
    add("files", metavar="FILE", nargs="*", type=Path, help="a file or a folder")
    add("--get", metavar="FOLDER", type=Path, help="put the files that the command made or changed in its folder here")
    add("--with", dest="packages", metavar="NAMES", type=lambda text: text.split(","), action="extend", default=[],
        help=f"add Debian's {', '.join(PACKAGES)}. The command `sh` brings the shell, with coreutils, by itself")
    add("--build", metavar="FOLDER", type=Path, help="where sear is (default: the newer of build/TARGET and build/checked-TARGET)")
    add("--vector-bits", metavar="N", type=int, choices=[128, 256, 512, 1024], default=0, help="SVE or RVV of this length (default: none)")
    add("--cpu", default="", help="QEMU's own words for the CPU, such as cortex-a53")
    add("--cpus", metavar="N", type=int, default=1)
    add("--memory", metavar="MB", type=int, default=1024)
    add("--kernel", choices=KERNELS.values(), default="", help="16 KB pages on AArch64, or 39-bit addresses on RISC-V")
    add("--icount", action="store_true", help="run an instruction a nanosecond, give the guest a counter of them, and print how many "
        "the command took, with the kernel's work for it")
    add("--root", action="store_true", help="run as the guest's root")
    add("--paranoid", metavar="N", type=int, default=2, help="the guest's perf_event_paranoid (default: 2)")
    add("--timeout", metavar="SECONDS", type=int, default=600, help="by the guest's clock (default: 600)")
    split = words.index("--") if "--" in words else len(words)
    options = parser.parse_intermixed_args(words[:split])
    options.command = words[split + 1:]
    if not options.command:
        parser.error("name a command after --")
    if options.kernel not in ("", KERNELS[options.target]):
        parser.error(f"the only other kernel for {options.target} is {KERNELS[options.target]}")
    for name in set(options.packages) - set(PACKAGES):
        parser.error(f"--with knows {', '.join(PACKAGES)}, but not {name}")
    return options


def newest_build(target: str) -> Path:
    return max((ROOT / "build" / name for name in (target, f"checked-{target}")),
               key=lambda folder: max((file.stat().st_mtime for file in folder.glob("sear*")), default=0))


def pass_on(kind: int, data: bytes) -> None:
    stream = (sys.stdout if kind == STDOUT else sys.stderr).buffer
    stream.write(data)
    stream.flush()


def main() -> int:
    options = parse(sys.argv[1:])
    # An exception ends QEMU on its way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    machine = Machine(options.target, options.build or newest_build(options.target), options.cpu, options.vector_bits, options.cpus,
                      options.memory, options.icount, options.kernel, options.packages + ["shell"] * (options.command[0] == "sh"))
    job = Job(options.command, options.files, 0 if options.root else NOBODY, options.paranoid, options.timeout)
    try:
        outcome = run(machine, {"work": job}, seconds=float("inf") if options.icount else options.timeout + BOOT_SECONDS, on_output=pass_on)["work"]
        if options.get:
            outcome.save(options.get)
    except (GuestError, OSError) as error:
        print(f"in-guest: {error}", file=sys.stderr)
        return OWN_FAILURE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    if options.icount:
        print(f"in-guest: {outcome.cpu_ns:,} instructions", file=sys.stderr)
    return outcome.status if outcome.status >= 0 else 128 - outcome.status
