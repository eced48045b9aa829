"""What the tests of the translator share."""

import platform
import subprocess

import pytest

needs_translator = pytest.mark.skipif(platform.machine() != "x86_64", reason="the translator is for x86-64")


def count(sear, *words, flags=(), report=(), status=0, **options):
    """The report, with the finished process as its `done`."""
    done = sear.run("count", "-o", "count.sear", *flags, "--", *words, status=status, **options)
    result = sear.report("count.sear", *report)
    result.done = done
    return result


def natively(sear, *words, **options):
    return subprocess.run(words, capture_output=True, timeout=300, **sear.options(**options))
