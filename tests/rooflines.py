"""What the tests of rooflines share."""

import os
import platform
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, need

OLDEST = "clang-19"
# A Debian without its security archive has no newer one. CI must have it.
NEWEST = "clang-22" if shutil.which("clang-22") or os.environ.get("CI") else OLDEST
IS_X86 = platform.machine() == "x86_64"
needs_translator = pytest.mark.skipif(not IS_X86, reason="the translator is for x86-64")


def compile_loops(sear, source, *flags, clang=NEWEST, output="program"):
    need(clang)
    need(clang.replace("clang", "llvm-config"))
    # The checkout may be closed to the user that the tests run sear as.
    (sear.folder / source).write_bytes((PROGRAMS / "loops" / source).read_bytes())
    done = sear.run("cc", "-fverify-intermediate-code", source, *flags, "-o", output, env={"SEAR_CLANG": clang})
    assert done.stderr == ""
    return f"./{output}"


def roofs_cache(sear):
    """The environment in which all runs share one measurement of the roofs."""
    cache = sear.program.parent / "roofs-cache"
    cache.mkdir(exist_ok=True)
    cache.chmod(0o777)
    return {"XDG_CACHE_HOME": str(cache)}


def measure(sear, *words, env=None, **options):
    return sear.run(*words, env={**roofs_cache(sear), **(env or {})}, **options)


def roofline(sear, *words, **options):
    measure(sear, "roofline", *words, **options)
    return sear.report()


def need_cpu(feature):
    if feature and feature not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this CPU has no {feature}")
