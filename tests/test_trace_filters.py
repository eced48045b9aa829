"""Choosing what to trace, and what sear says about input that it cannot use."""

import resource
import shutil

import pytest
from harness import STATISTICAL, tool
from traced import COMPILERS, KNOWN_CALLS, calls_of, instrumented, paths_of, trace


@pytest.fixture(params=COMPILERS)
def calls(build, request):
    return instrumented(build, "calls.c", request.param)


@pytest.fixture
def sleds(build):
    return instrumented(build, "calls.c", "clang")


def test_only_and_skip(sear, calls):
    assert calls_of(trace(sear, "--only", "^lea", "--only", "main", "--skip", "ves$", calls)) == {"main": 1, "leaf": 3010}
    assert paths_of(sear) == {"main": 1, "main leaf": 10, "leaf": 3000}


@pytest.mark.parametrize("pattern", [r"^deep::dive\(", "^_ZN4deep"])
def test_raw_and_readable_names(sear, build, pattern):
    program = instrumented(build, "throws.cpp", "clang++")
    assert calls_of(trace(sear, "--only", pattern, program)) == {"deep::dive(int)": 40}


def test_a_function_that_is_left_out_writes_no_event(sear, calls):
    # With no buffer, every event counts as lost: those of `worker` and `leaves` remain.
    assert trace(sear, "--skip", "^leaf$", calls, "starves", str(resource.RLIMIT_AS))["lost"] == 4


@pytest.mark.parametrize("flags, env", [(["--main-thread-only"], {}), (["--main-thread-only", "--allocs"], {}),
                                        ([], {"SFTRACE_SETUP_THREAD_ONLY": "1"})])
def test_main_thread_only(sear, sleds, flags, env):
    assert calls_of(trace(sear, *flags, sleds, env=env)) == {"main": 1, "known": 1, "fib": 177, "leaves": 1, "leaf": 10}


@pytest.mark.timing
def test_min_duration(sear, calls):
    report = trace(sear, "--min-duration", "19ms", calls, "naps")
    assert paths_of(sear) == {"main": 1, "main naps": 1, "main naps nap": 5}, STATISTICAL
    assert report["total"] == report.row("main")["total"]


def test_filter_writes_a_list_that_trace_reads(sear, calls):
    (sear.folder / "names").write_text("fib\n")
    assert "3 of " in sear.run("filter", "-p", calls, "-r", "^lea", "--list", "names", "-o", "list").stderr
    assert sorted((sear.folder / "list").read_text().splitlines()[1:]) == ["fib", "leaf", "leaves"]
    expected = {name: KNOWN_CALLS[name] for name in ["fib", "leaf", "leaves"]}
    assert calls_of(trace(sear, "-f", "list", calls)) == expected
    sear.run("trace", calls, env={"SFTRACE_FILTER": "list", "SFTRACE_OUTPUT_FILE": "sf.log"})
    assert calls_of(sear.report("sf.log")) == expected


@pytest.mark.parametrize("flags", [[], ["-S"], ["-C"]])
def test_a_list_from_nm_with_crlf_and_a_bom(sear, build, flags):
    program = instrumented(build, "throws.cpp", "clang++")
    lines = [line for line in tool("nm", *flags, program).splitlines() if "dive" in line or " U " in line]
    (sear.folder / "list").write_bytes(("\ufeff  after()  # by hand\r\n\r\n# main\r\n" + "\r\n".join(lines)).encode())
    assert calls_of(trace(sear, "-f", "list", program)) == {"deep::dive(int)": 40, "after()": 10}


def test_a_list_of_readable_names_with_comments_reads_back(sear, build):
    program = instrumented(build, "throws.cpp", "clang++")
    sear.run("filter", "-p", program, "--skip", "^main$", "-o", "list")
    assert "_Z5afterv  # after()\n" in (sear.folder / "list").read_text()
    assert calls_of(trace(sear, "-f", "list", program)) == {"deep::dive(int)": 40, "after()": 10}


@pytest.mark.once
@pytest.mark.timing
def test_tiny_hot_functions_are_named(sear, sleds):
    assert "--skip '^(leaf)$'" in sear.run("trace", sleds, "leaves", "500000").stderr, STATISTICAL
    assert "--skip" not in sear.run("trace", sleds).stderr, STATISTICAL


def test_mistakes_are_named_before_the_program_runs(sear, build):
    program = instrumented(build, "registers.c", "clang", "-Wno-psabi")
    (sear.folder / "blank").write_text("\n# nothing\n")
    (sear.folder / "binary").write_bytes(b"sf\0filte" + bytes(16))
    cases = [(["--only", "absent"], "leaves none of the"), (["--skip", "."], "leaves none of the"), (["--only", "(a"], "(a"),
             (["-f", "absent"], "absent"), (["-f", "blank"], "names no function"), (["-f", "binary"], "sftrace's own format"),
             (["--min-duration", "soon"], "soon"), (["--allocs", "--drop"], "cannot go with")]
    for flags, text in cases:
        done = sear.run("trace", *flags, program, status=125)
        assert text in done.stderr and done.stdout == ""
    assert "linked statically" in sear.error("trace", build("traced/calls.c", "-static"), status=125)
    assert "not found" in sear.error("trace", "./absent", status=127)
    assert not (sear.folder / "profile.sear").exists()


def test_a_filter_that_may_match_elsewhere_is_a_warning(sear, sleds):
    assert "warning: the filter leaves none" in sear.run("trace", "--only", "absent", sleds).stderr
    assert sear.report().says("The filter matches no function")


def test_no_instrumented_code(sear, build):
    nameless = build("shapes.c", "-s")
    for text in [sear.run("trace", "true").stderr, sear.error("filter", "-p", nameless)]:
        assert "no instrumented code" in text
        assert all(flag in text for flag in ["-fxray-instrument", "-finstrument-functions", "-Zinstrument-xray=always"])


def test_mistakes_with_filter(sear, sleds):
    assert "none of the" in sear.error("filter", "-p", sleds, "-r", "absent", "-o", "list")
    assert "not an ELF file" in sear.error("filter", "-p", "/etc/passwd")
    shutil.copy(sleds, sear.folder / "copy")
    assert "the binary itself" in sear.error("filter", "-p", "copy", "-o", "copy")
    assert not (sear.folder / "list").exists()


def test_installed_in_a_folder_with_a_space(sear, sleds):
    for file, place in [("sear", "bin"), ("libsear-tracer.so", "lib/sear")]:
        (sear.folder / "my tools" / place).mkdir(parents=True)
        shutil.copy(sear.program.parent / file, sear.folder / "my tools" / place)
    sear.program = sear.folder / "my tools" / "bin" / "sear"
    assert calls_of(trace(sear, sleds)) == KNOWN_CALLS


def test_a_program_with_address_sanitizer(sear, build):
    assert calls_of(trace(sear, instrumented(build, "calls.c", "gcc", "-fsanitize=address")))["leaf"] == 3010
