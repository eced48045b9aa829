"""Stacks lead through code without unwind data, and never to a wrong caller."""

import platform
import re
from pathlib import Path

import pytest
from harness import STATISTICAL, assert_exactly, conda_tool, tool

pytestmark = [pytest.mark.timing, pytest.mark.skipif(platform.machine() != "x86_64", reason="sear reads only x86-64 code")]
START = ("_start", "__libc_start_main", "__libc_start_call_main", "main")


def stacks_with(sear, pattern):
    found = {stack: cost for stack, cost in sear.stacks().items() if any(re.search(pattern, name) for name in stack)}
    assert found, STATISTICAL
    return found


@pytest.mark.parametrize("name", ["saves_registers", "holds_stale_address", "jumps_by_table"])
@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_assembly_has_its_true_callers(sear, build, name, flag):
    report = sear.profile(build("assembly.c", flag), name)
    chain = ("[inferred stack]", *START, "caller", name)
    assert_exactly(set(stacks_with(sear, name)), {chain, (*chain, "burn")})
    assert report.says("inferred")


@pytest.mark.parametrize("name, last", [("probes_stack", "probes_stack"), ("forges_return", "helper")])
def test_a_step_that_is_in_doubt_is_not_taken(sear, build, name, last):
    sear.run("record", build("assembly.c"), name)
    assert_exactly(set(stacks_with(sear, last)), {("[cut stack]", last), ("[cut stack]", last, "burn")})


@pytest.mark.parametrize("how", [[], ["--stacks", "exact"]])
def test_a_trampoline_made_at_run_time(sear, build, how):
    sear.run("record", *how, build("assembly.c", "-fno-omit-frame-pointer"), "trampoline")
    [stack] = stacks_with(sear, "^burn$")
    assert stack[:-2] == ("[inferred stack]", *START, "caller") and stack[-2].startswith("[anonymous]")


@pytest.mark.parametrize("kind", ["-pie", "-static"])
def test_musl(sear, build, kind):
    report = sear.profile(build("three_bases.c", kind, compiler="musl-gcc"))
    assert report.cut_share() <= 0.02, STATISTICAL
    own = {"[inferred stack]", "[cut stack]", "main", "raise", "handler", "compare", "worker", "burn"}
    assert_exactly({tuple(name for name in stack if name in own) for stack in stacks_with(sear, "^burn$")}, {
        ("main", "burn"), ("worker", "burn"), ("[inferred stack]", "main", "compare", "burn"),
        ("[inferred stack]", "main", "raise", "handler", "burn")})


@pytest.mark.once
def test_gmp(sear):
    (sear.folder / "big.c").write_text("""#include <gmp.h>
        #include <stdlib.h>
        int main(void) {
            mpz_t a, b; mpz_inits(a, b, NULL);
            for (int i = 0; i < 4; i++) {
                mpz_ui_pow_ui(a, 3, 900000 + i); mpz_fib_ui(b, 900000);
                free(mpz_get_str(NULL, 10, a)); mpz_gcd(a, a, b);
            }
        }""")
    tool("gcc", "-O2", sear.folder / "big.c", "-lgmp", "-o", sear.folder / "big")
    report = sear.profile("-r", "4k", "./big")
    assert report["stacks"]["inferred"] >= 0.5 * report.sampled(), STATISTICAL
    assert report.cut_share() <= 0.02, STATISTICAL
    callees = {stack[stack.index("main") + 1] for stack in sear.stacks() if stack[0] == "[inferred stack]" and "main" in stack}
    assert callees == {"__gmpz_ui_pow_ui", "__gmpz_fib_ui", "__gmpz_get_str", "__gmpz_gcd"}, STATISTICAL


@pytest.mark.once
def test_python_functions_stand_between_native_frames(sear):
    (sear.folder / "app.py").write_text("""import os, time
def inner(): return sum(i * i for i in range(1000))
def outer():
    while time.process_time() < 0.4: inner()
outer()
print(os.getpid())""")
    pid = int(sear.run("record", conda_tool("python=3.12") / "bin" / "python", "-X", "perf", "app.py").stdout)
    Path(f"/tmp/perf-{pid}.map").unlink()
    report = sear.report()
    assert report.cut_share() <= 0.05, STATISTICAL
    assert not report.says("-X perf")
    for stack in stacks_with(sear, "^py::inner:"):
        functions = [name.split(":")[2] for name in stack if name.startswith("py::")]
        assert stack[0] == "[cut stack]" or (stack[1] == "_start" and functions[:3] == ["<module>", "outer", "inner"])


@pytest.mark.once
def test_java_stacks_pass_compiled_and_interpreted_frames(sear):
    (sear.folder / "App.java").write_text("""public class App {
        static long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        public static void main(String[] words) { fib(39); System.out.println(ProcessHandle.current().pid()); }
    }""")
    tool("javac", sear.folder / "App.java")
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:+PreserveFramePointer"]
    assert sear.profile("java", "App").says(" ".join(flags)), STATISTICAL
    pid = int(sear.run("record", "java", *flags, "App").stdout)
    Path(f"/tmp/perf-{pid}.map").unlink()
    stacks = stacks_with(sear, "App.fib")
    assert sum(cost for stack, cost in stacks.items() if "JavaMain" in stack) >= 0.9 * sum(stacks.values()), STATISTICAL
