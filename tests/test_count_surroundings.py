"""What a counted program sees, what makes counts repeat, and what the translator refuses."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import need, need_root, tool
from translated import count, natively, needs_translator

pytestmark = needs_translator


@pytest.fixture(scope="module")
def surroundings(build):
    return build("translated/surroundings.c")


def seen(sear, program, *flags, **options):
    return dict(line.split() for line in count(sear, program, flags=flags, **options).done.stdout.splitlines())


def need_cpu(feature):
    if feature not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this CPU lacks {feature}")


def script(sear, name, text):
    path = sear.folder / name
    path.write_text(text)
    path.chmod(0o755)
    return path


def test_addresses_repeat_and_secrets_do_not(sear, surroundings):
    first, second = seen(sear, surroundings), seen(sear, surroundings, env={"ONE_MORE": "x" * 999})
    assert [key for key in first if first[key] != second[key] and key != "slept_ms"] == ["getrandom", "urandom", "time", "stamp"]


def test_hermetic_hides_all_that_varies(sear, surroundings):
    first = seen(sear, surroundings, "--hermetic")
    assert first == seen(sear, surroundings, "--hermetic", env={"ONE_MORE": "x"})
    assert first["slept_ms"] == "50" and first["getrandom"] != first["urandom"]
    assert sear.report("count.sear")["run"]["wall_ns"] >= 50e6
    assert count(sear, "env", flags=["--hermetic"]).done.stdout.split() == [
        "PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/nonexistent", "LANG=C.UTF-8", "TZ=UTC"]


def test_waits_move_the_hermetic_clock(sear, surroundings):
    count(sear, surroundings, "timeouts", flags=["--hermetic"], status=4)
    assert int(count(sear, surroundings, "ticks", flags=["--hermetic"]).done.stdout) < 50


def test_sear_s_own_files_have_the_same_names_in_each_run(sear):
    listings = [count(sear, "ls", "-A").done.stdout for _ in range(4)]
    assert listings[2] == listings[3]


def test_proc_describes_the_program(sear, surroundings):
    if not Path("/proc/sys/kernel/ns_last_pid").exists():
        pytest.skip("this kernel lacks CONFIG_CHECKPOINT_RESTORE")
    count(sear, surroundings, "auxv")
    script(sear, "show", "#!/bin/sh\ncat /proc/$$/cmdline; env -i A=1 B=2 cat /proc/self/environ; env -i cat /proc/self/environ\n")
    assert count(sear, "./show", "a b").done.stdout == "/bin/sh\0./show\0a b\0A=1\0B=2\0"


@pytest.mark.parametrize("cpu, feature, features", [("x86-64-v2", "sse4_2", "100"), ("x86-64-v3", "avx2", "110"), ("x86-64-v4", "avx512f", "111")])
def test_a_named_cpu(sear, surroundings, cpu, feature, features):
    need_cpu(feature)
    view = seen(sear, surroundings, "--cpu", cpu)
    assert view["sse4.2"] + view["avx2"] + view["avx512"] == features
    assert sear.report("count.sear")["run"]["cpu_profile"] == cpu
    count(sear, surroundings, "xsave", flags=["--cpu", cpu], status=0)


def test_a_cpu_that_this_one_cannot_be(sear):
    if "avx512f" in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this CPU can be any")
    assert "lacks features of x86-64-v4" in sear.error("count", "--cpu", "x86-64-v4", "true", status=125)


@pytest.mark.parametrize("feature, lanes", [("avx2", 4), ("avx512f", 4 + 8)])
@pytest.mark.parametrize("linking", [[], ["-static-pie", "-Wl,-z,max-page-size=0x40000000,-z,noseparate-code,-z,norelro"]], ids=["near", "far"])
def test_vector_registers_survive(sear, build, feature, lanes, linking):
    need_cpu(feature)
    count(sear, build("translated/surroundings.c", *linking), feature, status=lanes)


def test_the_program_sees_what_it_would_natively(sear):
    inner = script(sear, "inner", '#!/bin/sh -e\necho "$0" "$@"; readlink /proc/$$/exe /proc/self/exe | tail -n 1; cat /proc/$$/comm\n')
    script(sear, "outer", f"#! {inner}  one argument \n")
    script(sear, "bare", 'echo bare "$@"; env | grep -v ^_= | sort; ls /proc/self/fd; ./outer "" b; ./missing; ./; exit 7\n')
    native = natively(sear, "sh", "./bare", "a b")
    counted = count(sear, "./bare", "a b", status=7).done
    assert counted.stdout == native.stdout and counted.stderr.startswith(native.stderr)


@pytest.mark.parametrize("text, mode, status, message", [
    ("#!/no/such\n", 0o755, 127, "interpreter"), ("#!/bin/sh\n", 0o644, 126, "not executable"), ("\x7fELF", 0o755, 126, "damaged")])
def test_a_program_that_cannot_start(sear, text, mode, status, message):
    script(sear, "program", text).chmod(mode)
    assert message in sear.error("count", "./program", status=status)


def test_a_32_bit_program(sear):
    (sear.folder / "old.s").write_text(".globl _start\n_start: mov $1, %eax; mov $5, %ebx; int $0x80\n")
    tool("gcc", "-m32", "-nostdlib", "-static", sear.folder / "old.s", "-o", sear.folder / "old")
    assert "it is a 32-bit program" in sear.error("count", "./old", status=125)
    if natively(sear, "sh", "-c", "./old").returncode != 5:
        pytest.skip("this kernel runs no 32-bit programs")
    report = count(sear, "sh", "-c", "./old; echo $?", status=125)
    assert report.done.stdout == "5\n" and report["incomplete"] and report.says("32-bit")


def test_a_set_uid_program(sear):
    need_root("make a set-uid program of another user")
    os.chmod(shutil.copy("/usr/bin/id", sear.folder), 0o4755)
    assert "set-uid" in sear.error("count", "./id", status=125)
    report = count(sear, "sh", "-c", "./id -u; true", status=125)
    assert report.done.stdout == natively(sear, "./id", "-u").stdout and report["incomplete"] and report.says("set-uid")


def test_the_program_goes_on_when_sear_is_killed(sear):
    with sear.start("count", "--", "sh", "-c", "echo ready; read line; seq 300000 | sort | tail -n 1", stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        process.kill()
        process.wait()
        assert process.communicate("\n", timeout=60)[0] == "99999\n"


@pytest.mark.once
def test_totals_repeat(sear):
    need("tcc")
    (sear.folder / "many.c").write_text("".join(f"int f{n}(int x) {{ return x * {n}; }}\n" for n in range(2000)))
    natively(sear, "tcc", "-c", "many.c")
    assert len({count(sear, "tcc", "-c", "many.c")["total"] for _ in range(5)}) == 1
    python = ["python3", "-P", "-c", "import random, time; print({str(n) for n in range(9)}, random.random(), time.time())"]
    runs = [count(sear, *python, flags=["--hermetic"], env=env) for env in [{}, {"PYTHONHASHSEED": "5", "LANG": "C"}]]
    assert len({(run["total"], run.done.stdout) for run in runs}) == 1
