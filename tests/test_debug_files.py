"""--debug-dir, --sysroot and debuginfod, while recording and afterwards."""

import shutil
import socket
import subprocess
import time
import urllib.request

import pytest
from harness import need, tool, wait_until

HOT = ("main", "outer", "middle", "inner")


def strip_into(sear, program, debug_file):
    debug_file.parent.mkdir(parents=True)
    tool("objcopy", "--only-keep-debug", program, debug_file)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program, sear.folder / "app")


@pytest.fixture
def stripped(sear, build):
    """old.sear is a recording of ./app, whose debug file lies somewhere below symbols/."""
    strip_into(sear, build("inlined.c", "-g"), sear.folder / "symbols" / "deep" / "any name")
    sear.run("record", "-o", "old.sear", "./app")
    assert hottest(sear, "old.sear")[-1].startswith("app+0x")
    return sear


def hottest(sear, name="profile.sear"):
    stacks = sear.sampled_stacks(name)
    return max(stacks, key=stacks.get)[-4:]


def test_a_recording_is_named_afterwards_without_its_binary(stripped, build):
    (stripped.folder / "app").unlink()
    (stripped.folder / "other").mkdir()
    shutil.copy(build("thirds.c", "-g"), stripped.folder / "other" / "any name")
    assert "no further names" in stripped.run("import", "old.sear", "--debug-dir", "other").stderr
    assert stripped.stacks("profile.sear") == stripped.stacks("old.sear")

    stripped.run("import", "old.sear", "--debug-dir", "other", "--debug-dir", "symbols", "-o", "new.sear")
    assert hottest(stripped, "new.sear") == HOT
    old, new = stripped.report("old.sear"), stripped.report("new.sear")
    assert all(old[key] == new[key] for key in ["total", "stacks", "run"])
    # Names that cannot be found again stay.
    stripped.run("import", "new.sear")
    assert stripped.stacks("profile.sear") == stripped.stacks("new.sear")


def test_a_sysroot_with_its_own_debug_folder(stripped):
    inside = stripped.folder.relative_to("/")
    for source, place in [("app", inside), ("symbols/deep/any name", "usr/lib/debug" / inside)]:
        (stripped.folder / "root" / place).mkdir(parents=True)
        shutil.move(stripped.folder / source, stripped.folder / "root" / place)
    stripped.run("import", "old.sear", "--sysroot", "root")
    assert hottest(stripped) == HOT


def test_collectors_take_a_debug_folder_and_need_no_build_id(sear, build):
    strip_into(sear, build("inlined.c", "-g", "-Wl,--build-id=none"), sear.folder / "symbols" / "app.debug")
    sear.run("record", "--debug-dir", "symbols", "./app")
    assert hottest(sear) == HOT


def servers(sear, port, **more):
    return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "DEBUGINFOD_CACHE_PATH": str(sear.folder / "cache"),
            "no_proxy": "127.0.0.1", **more}


@pytest.fixture
def debuginfod(stripped):
    need("debuginfod")
    with socket.create_server(("127.0.0.1", 0)) as finder:
        port = finder.getsockname()[1]
    server = subprocess.Popen(["debuginfod", "-p", str(port), "-d", ":memory:", "-F", "symbols"],
                              stderr=subprocess.DEVNULL, **stripped.options())

    def has_scanned():
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as page:
                return b'found_debuginfo_total{source="files"} 1' in page.read()
        except OSError:
            return False

    try:
        wait_until(has_scanned)
        yield port
    finally:
        server.kill()
        server.wait()


def test_debuginfod(stripped, debuginfod):
    for words in [["record", "./app"], ["import", "old.sear"]]:
        stripped.run(*words, env=servers(stripped, debuginfod))
        assert hottest(stripped) == HOT and not stripped.report().says("debuginfod")
        shutil.rmtree(stripped.folder / "cache")


def test_a_server_that_never_answers(stripped):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        start = time.monotonic()
        stripped.run("import", "old.sear", env=servers(stripped, silent.getsockname()[1], SEAR_DEBUGINFOD_TIME="200ms"))
        assert time.monotonic() - start < 25
    assert stripped.report().says("ran out of time") and stripped.stacks() == stripped.stacks("old.sear")
