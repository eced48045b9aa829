"""The kernels of the roofs, at several vector lengths. An emulator's speed means nothing."""

import json

import pytest
from harness import PROGRAMS, ROOT, tool
from targets import cross_build, cross_compile, emulator

# Older versions of QEMU run RVV, but do not announce it.
ANNOUNCE_RVV = "unsigned long getauxval(unsigned long key) { return 1 << ('V' - 'A'); }"


@pytest.mark.parametrize("target, cpu, widths", [
    ("aarch64", "cortex-a72", {"Neon": 128}),
    ("aarch64", "max,sve-default-vector-length=32", {"Neon": 128, "SVE": 256}),
    ("aarch64", "max,sve-default-vector-length=64", {"Neon": 128, "SVE": 512}),
    ("riscv64", "rv64,v=false", {}),
    *[("riscv64", f"rv64,v=true,vlen={bits}", {"RVV": bits}) for bits in (128, 256, 1024)],
])
def test_kernels_follow_the_cpu(tmp_path, target, cpu, widths):
    sources = [ROOT / "src" / name for name in [f"roofs/kernels_{target}.c", "base/array.c", "base/memory.c"]]
    if "RVV" in widths:
        sources.append(tmp_path / "announce.c")
        sources[-1].write_text(ANNOUNCE_RVV)
    program = cross_compile(target, PROGRAMS / "roof_kernels.c", tmp_path / "kernels", f"-I{ROOT}/src", *sources)
    *peaks, streams = [line.split() for line in tool(*emulator(target), "-cpu", cpu, program).splitlines()]
    assert {name: int(bits) for name, _, bits, _ in peaks} == {"scalar": 0, **widths}
    assert int(streams[1]) == 1 + len(widths.keys() - {"Neon"})


@pytest.mark.parametrize("target", ["aarch64", "riscv64"])
def test_roofs_are_measured(tmp_path, target):
    text = tool("env", f"XDG_CACHE_HOME={tmp_path}", *emulator(target), cross_build(target) / "sear", "roofs", "-f", "json")
    assert {"scalar", "L1", "memory"} <= {roof["name"] for roof in json.loads(text)["roofs"] if roof["rate"] > 0}
