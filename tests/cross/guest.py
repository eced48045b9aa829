"""Jobs for the emulated machines of scripts/in-guest, which have Debian's stock kernel and a PMU."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import PROGRAMS, need
from targets import cross_build, cross_compile, machine

X60 = "mvendorid=0x710,marchid=0x8000000058000001,mimpid=0x1000000049772200"
MACHINES = {
    "aarch64": ("aarch64", "max,pauth-impdef=on"),
    "riscv64": ("riscv64", "rv64,sscofpmf=true"),
    "x60": ("riscv64", f"rv64,sscofpmf=false,{X60}"),
}
# A file's jobs share one boot for each target, so its tests of that target stay in one process.
on_each_target = pytest.mark.parametrize("target", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in machine.TARGETS])


@dataclass
class Job:
    command: str | list
    user: int = machine.NOBODY
    paranoid: int = 2
    seconds: int = 0
    files: tuple = ()


@dataclass
class Outcome:
    status: int
    folder: Path

    def text(self, name):
        return (self.folder / name).read_text(errors="replace")


def run_jobs(name, folder, programs, jobs, **options):
    """`programs` is {name: (source, flag...) or a file}, and ends up on the path. Returns an Outcome for each name in `jobs`.

    The options are those of machine.Machine. By default an instruction takes one cycle and one nanosecond, so results do not
    depend on the host's load."""
    target, cpu = MACHINES[name]
    need(f"qemu-system-{target}")
    folder = Path(tempfile.mkdtemp(dir=folder))
    folder.chmod(0o755)
    files = {name: recipe if isinstance(recipe, Path) else
             cross_compile(target, PROGRAMS / recipe[0], folder / name, "-fno-optimize-sibling-calls", *recipe[1:])
             for name, recipe in programs.items()}
    options = {"cpu": "" if "vector_bits" in options else cpu, "icount": True, **options}
    outcomes = machine.run(machine.Machine(target, cross_build(target), **options), {
        name: machine.Job(job.command.split() if isinstance(job.command, str) else job.command, job.files, job.user, job.paranoid,
                          job.seconds)
        for name, job in jobs.items()}, files)
    for name, outcome in outcomes.items():
        outcome.files |= {"stdout": outcome.stdout, "stderr": outcome.stderr}
        outcome.save(folder / "out" / name)
    return {name: Outcome(outcome.status, folder / "out" / name) for name, outcome in outcomes.items()}
