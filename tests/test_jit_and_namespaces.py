"""Code that a JIT compiler made, and programs that see other files than sear does."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import need, tool


def hottest(sear):
    stacks = sear.sampled_stacks()
    return max(stacks, key=stacks.get)


def record_jit(sear, program, mode):
    pid = int(sear.run("record", program, mode).stdout)
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@pytest.mark.parametrize("mode, name", [("map", "made up"), ("dump", "made up"),
                                        ("reuse", "made up [or earlier code there]")])
def test_published_code_has_its_name_between_native_frames(sear, build, mode, name):
    record_jit(sear, build("jit.c"), mode)
    assert hottest(sear)[-4:] == ("main", name, "burn_ms", "burn")
    assert sear.report().row(name)["module"] == "[jit]"


def test_the_map_of_an_earlier_process_is_not_used(sear, build):
    record_jit(sear, build("jit.c"), "stale")
    assert hottest(sear)[-3].startswith("[anonymous]+0x") and sear.report().says("perf map")


@pytest.mark.once
@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(sear, flag):
    need("node")
    (sear.folder / "app.js").write_text("""
        function hot() { let x = 0; for (let i = 0; i < 1e6; i++) x = (x * 31 + i) | 0; return x; }
        while (process.cpuUsage().user < 600000) JSON.stringify({ toJSON: hot });
        console.log(process.pid);""")
    pid = int(sear.run("record", shutil.which("node"), flag, "app.js", as_root=True).stdout)
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    stack = hottest(sear)
    assert "hot" in stack[-1] and "app.js" in stack[-1]
    assert any("JsonStringify" in name for name in stack) and "_start" in stack


@pytest.fixture
def unshare(sear):
    """Runs a script with a /tmp and process ids of its own. sear's folder stays its current one."""
    words = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-ec"]
    if subprocess.run([*words, "true"], **sear.options()).returncode:
        pytest.skip("this user may not make namespaces")
    return lambda script: sear.run("record", *words, f"mount -t tmpfs none /tmp; {script}")


def test_a_binary_and_its_debug_file_exist_only_in_a_private_mount(sear, build, unshare):
    program = build("inlined.c", "-g")
    tool("objcopy", "--only-keep-debug", program, sear.folder / "app.debug")
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={sear.folder}/app.debug", program, sear.folder / "app")
    unshare("mkdir /tmp/.debug; cp app.debug /tmp/.debug; cp app /tmp/private; /tmp/private")
    assert hottest(sear)[-4:] == ("main", "outer", "middle", "inner")
    assert sear.report().row("inner")["module"] == "private"


def test_a_perf_map_is_found_by_the_inner_pid(sear, build, unshare):
    shutil.copy(build("jit.c"), sear.folder / "jit")
    assert int(unshare("./jit map").stdout) < 10
    assert "made up" in hottest(sear)
