import functools
import os
import re
import shutil
import signal
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")
from harness import PROGRAMS, ROOT, STATISTICAL, Sear, conda_tool, tool  # noqa: E402
from known import save_known  # noqa: E402

LINE_WIDTH = 240


def pytest_configure(config):
    config.addinivalue_line("markers", "timing: needs a CPU when it wants one, and so runs alone")
    config.addinivalue_line("markers", "once: spends little of its time in sear's own code or needs its full speed, and skips the sanitized pass")
    config.option.only_rerun = [rf"^AssertionError: {STATISTICAL}\b"]
    # In the background of a script or under nohup these are ignored, which programs would inherit. A handler they do not.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(config, items):
    """A host that takes the CPU away spoils any test of times or of shares of samples, so tests get
    four tries, but only for a statistical assertion. Its pauses come in bursts, which --reruns-delay waits out."""
    for item in items:
        item.add_marker(pytest.mark.flaky(reruns=3, reruns_delay=config.option.reruns_delay or 0))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call():
    """An assertion on a report's share of samples is statistical without saying so."""
    failure = (yield).excinfo
    if failure and failure[0] is AssertionError and re.search(r"(\bReport\.| = )(share|whole_share|cut_share|sampled)\b", str(failure[1])):
        if not str(failure[1]).startswith(STATISTICAL):
            failure[1].args = (f"{STATISTICAL}: {failure[1]}",)


def reason_of(report):
    """Where a test failed, and the start and end of what it said."""
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = [line for line in (crash.message if crash else str(report.longrepr)).splitlines() if line.strip()]
    places = re.findall(r"^\S*?(test_\w+\.py:\d+):", str(report.longrepr), re.MULTILINE)
    return [" ".join([report.nodeid, *places[-1:]]), *(lines if len(lines) <= 9 else [*lines[:5], "...", *lines[-3:]])]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    """Short, and with the failures last, so that they are in a log of which only the end is kept."""
    yield
    stats, write = terminalreporter.stats, terminalreporter.write_line
    skips = defaultdict(list)
    for report in stats.get("skipped", []):
        skips[report.nodeid.split("::")[0]].append(report.longrepr[2].removeprefix("Skipped: "))
    for file, reasons in skips.items():
        write(f"Skipped {len(reasons)} in {file}: {'; '.join(dict.fromkeys(reasons))}"[:LINE_WIDTH])
    for report in stats.get("rerun", []):
        write(f"Retried {' '.join(reason_of(report)[:3])}"[:LINE_WIDTH])
    for report in stats.get("failed", []) + stats.get("error", []):
        for number, line in enumerate(reason_of(report)):
            write(f"!! {'  ' * (number > 0)}{line}"[:LINE_WIDTH])


@pytest.fixture(scope="session")
def shared_folder():
    """Unlike pytest's own folders and the checkout, `nobody` can always enter this one."""
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="sear-test-") as folder:
        os.chmod(folder, 0o755)
        program = Path(os.environ.get("SEAR", ROOT / "build" / "sear"))
        for file in [program, *program.parent.glob("sear-*"), *program.parent.glob("libsear-*")]:
            shutil.copy(file, folder)
        if (program.parent / "preload").is_dir():
            shutil.copytree(program.parent / "preload", Path(folder) / "preload", symlinks=True)
        yield Path(folder).resolve()


@pytest.fixture
def sear(shared_folder):
    folder = Path(tempfile.mkdtemp(dir=shared_folder))
    folder.chmod(0o777)
    return Sear(shared_folder / "sear", folder)


@pytest.fixture(scope="session")
def build(shared_folder):
    @functools.cache
    def compile_program(source, *flags, compiler="gcc"):
        folder = Path(tempfile.mkdtemp(dir=shared_folder))
        folder.chmod(0o755)
        program = folder / Path(source).stem
        common = ["-O2", "-D_GNU_SOURCE", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-pthread"]
        tool(compiler, *([] if compiler == "rustc" else common), *flags, PROGRAMS / source, "-o", program)
        return program

    return compile_program


@pytest.fixture(scope="session")
def shapes(build):
    return build("shapes.c", "-g")


@pytest.fixture(scope="session")
def harm(build):
    return build("harm.c")


@pytest.fixture(scope="session")
def no_perf(build):
    """A wrapper that forbids perf events, as a container does."""
    return [build("refuse.c"), "perf_event_open"]


@pytest.fixture
def known(sear):
    save_known(sear)
    return sear


@pytest.fixture
def lean(sear, shared_folder):
    """The options to run Lean with. The tests share the cache of the toolchain's names."""
    cache = shared_folder / "lean-cache"
    cache.mkdir(exist_ok=True)
    cache.chmod(0o777)
    return {"env": {"PATH": f"{conda_tool('lean4=4.33')}/bin:/usr/bin:/bin", "XDG_CACHE_HOME": str(cache)}}
