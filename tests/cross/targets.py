"""sear, its libraries and test programs for other architectures."""

import functools
import os
import subprocess
import sys

from harness import ROOT, need, tool

sys.path.append(str(ROOT / "scripts"))
from emulated import machine  # noqa: E402


def sysroot(target):
    need("apt-get")
    return machine.fetched(target, "sysroot")


@functools.cache
def cross_build(target):
    """The build folder, which holds sear and its runtimes."""
    need(f"{target}-linux-gnu-gcc")
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    done = subprocess.run(["flock", sysroot(target), "make", "-C", ROOT, f"checked-{target}"], env=environment,
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return ROOT / "build" / f"checked-{target}"


def cross_compile(target, source, program, *flags):
    words = machine.compiler(target, "g++" if str(source).endswith(".cpp") else "gcc")
    if "-static" in flags:
        # Debian 12's linker crashes on the newer libc.a of the RISC-V sysroot, so this takes the compiler's own.
        words = [word for word in words if str(sysroot(target)) not in word]
    tool(*words, source, *flags, "-o", program)
    return program


def emulator(target):
    """The words that run a program of that architecture on this kernel, which gives it no perf events."""
    need(f"qemu-{target}")
    root = sysroot(target)
    return [f"qemu-{target}", "-L", str(root), "-E", f"LD_LIBRARY_PATH={root}/usr/lib/{target}-linux-gnu"]
