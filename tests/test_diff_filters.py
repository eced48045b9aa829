"""A diff of traces says when their filters differ."""

from traced import instrumented


def test_other_filters_are_told(sear, build):
    program = instrumented(build, "calls.c")
    for name, flags in [("all", ""), ("a", "--skip fib --skip known"), ("b", "--skip known --skip fib"),
                        ("c", "--skip fib --skip worker")]:
        sear.run("trace", *flags.split(), "-o", f"{name}.sear", program)
    assert "The filters differ: they left out 0 functions in the old run and 2" in sear.run("diff", "all.sear", "a.sear").stdout
    assert "filters differ" not in sear.run("diff", "a.sear", "b.sear").stdout
    assert "filters differ" in sear.run("diff", "a.sear", "c.sear").stdout
