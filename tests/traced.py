"""Builds and traces the programs in programs/traced."""

import json

from harness import Report

SLED_FLAGS = ("-fxray-instrument", "-fxray-instruction-threshold=1")
# Passed behind the driver's back, they do not make it link its XRay runtime. Its own flag for that differs by version.
XRAY = tuple(word for flag in SLED_FLAGS for word in ("-Xclang", flag))
INSTRUMENTING = {"clang": XRAY, "clang++": XRAY, "gcc": ("-finstrument-functions",), "g++": ("-finstrument-functions",)}
COMPILERS = ["clang", "gcc"]
# What calls.c does without arguments.
KNOWN_CALLS = {"main": 1, "known": 1, "fib": 177, "worker": 3, "leaves": 4, "leaf": 3010}


def instrumented(build, source, compiler="clang", *flags):
    return build(f"traced/{source}", "-g", "-foptimize-sibling-calls", *INSTRUMENTING[compiler], *flags, compiler=compiler)


def trace(sear, *words, **options):
    sear.run("trace", *words, **options)
    return sear.report()


def calls_of(report):
    return {row["name"]: row["calls"] for row in report["rows"]}


def single_calls(sear, *words):
    return json.loads(sear.run("report", "--calls", "--format", "json", *words).stdout)["calls"]


def paths_of(sear, *words):
    """How often each path of callers was entered."""
    path, counts = [], {}
    for call in single_calls(sear, *words):
        path[call["depth"]:] = [call["name"]]
        counts[" ".join(path)] = counts.get(" ".join(path), 0) + (not call["resumed"])
    return counts


def memory(sear, *words):
    return Report(json.loads(sear.run("memory", "--format", "json", *words).stdout))
