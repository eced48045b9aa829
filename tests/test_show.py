"""The terminal UI, driven in tmux and compared with the text report."""

import contextlib
import json
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from count_model import parser_run
from format_writer import Recording
from harness import need, wait_until
from known import HOSTILE, with_functions
from test_annotate import save_hot

# It notes the terminal's settings before and after, the process id and the status.
SCRIPT = """stty -g > before; sh -c 'echo $$ > pid; exec "$@"' sh {command}; echo $? > status; stty -g > after
echo ended; read line"""
BARS = str.maketrans(dict.fromkeys("▏▎▍▌▋▊▉█", " "))


class Terminal:
    def __init__(self, sear):
        self.sear = sear

    def tmux(self, *words, check=True):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.sear.folder / "tmux", *words]
        return subprocess.run(command, capture_output=True, check=check, **self.sear.options(env={"SHELL": "/bin/sh"})).stdout

    def start(self, *words):
        command = shlex.join([str(self.sear.program), "show", *words])
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", "trap : INT; " + SCRIPT.format(command=command))
        return self.shows("q quit")

    def shows(self, pattern, *keys):
        """Sends the keys, and waits for the screen to match."""
        for key in keys:
            self.tmux("send-keys", key)
        screens = [""]

        def has_settled():
            screens.append(self.tmux("capture-pane", "-p"))
            return screens[-1] == screens[-2] and re.search(pattern, screens[-1], re.MULTILINE)

        try:
            wait_until(has_settled, 60)
        except AssertionError:
            pytest.fail(f"no {pattern!r} in:\n{screens[-1]}")
        return screens[-1]

    def click(self, row, column):
        x, y = column + 1, row + 1
        if self.tmux("display", "-p", "#{mouse_sgr_flag}") == "1\n":
            self.tmux("send-keys", "-l", f"\033[<0;{x};{y}M\033[<0;{x};{y}m")
        else:
            self.tmux("send-keys", "-l", "".join(f"\033[M{button}{chr(32 + x)}{chr(32 + y)}" for button in " #"))

    def status_after_the_end(self):
        self.shows("ended")
        assert (self.sear.folder / "before").read_text() == (self.sear.folder / "after").read_text()
        assert self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{mouse_any_flag}") == "010\n"
        return int((self.sear.folder / "status").read_text())


@pytest.fixture
def terminal(sear):
    need("tmux")
    yield Terminal(sear)
    # Nothing is to outlive its test. The folder tells our process from one that has its id by now.
    with contextlib.suppress(OSError, ValueError):
        pid = int((sear.folder / "pid").read_text())
        if os.path.samefile(f"/proc/{pid}/cwd", sear.folder):
            os.kill(pid, signal.SIGKILL)
    Terminal(sear).tmux("kill-server", check=False)


def functions(screen):
    return re.findall(r"^ *([\d.]+%) +([\d.]+%) +(\d+) +(?:[\d,]+ +)*([a-z]+)", screen.translate(BARS), re.MULTILINE)


def expected(report, cost="self"):
    return [(f"{row['self'] / report['total']:.1%}", f"{row['total'] / report['total']:.1%}", str(row[cost]), row["name"])
            for row in report["rows"]]


def test_tables_trees_and_threads(known, terminal):
    screen = terminal.start()
    assert functions(screen) == expected(known.report()) and "20.0% lost" in screen
    assert functions(terminal.shows("↓Total", "s")) == expected(known.report("--sort", "total"), "total")
    assert [row[3] for row in functions(terminal.shows("^/cop ", "/", "c", "o", "x", "BSpace", "p", "Enter"))] == ["copy"]
    callers = re.findall(r"^caller .* (\d+)  (.+?)(?:  |$)", terminal.shows("^caller", "Enter"), re.MULTILINE)
    assert [(name, int(cost)) for cost, name in reversed(callers)] == [
        (row["name"], row["total"]) for row in known.report("--callers", "copy")["rows"]]
    terminal.shows(r"^callee .* 30  peek", "k", "Enter")
    terminal.shows(r"85.0% +40.0% +85 +▾ parse \(recursive\)\n +30.0% +30.0% +30 +peek", "3")
    assert "peek" not in terminal.shows(r"▸ parse", "j", "h")
    terminal.shows(r"28 +▾ copy\n +15.0% +15 +▸ parse", "4", "n", "Right")
    terminal.shows(r"30.0% .* 30 +22  second +helper \(20\)", "7")
    assert functions(terminal.shows("thread 22 .*Enter calls", "Down", "Enter", "/", "Enter")) == expected(
        known.report("--thread", "22"))
    terminal.shows("Choose a view", "?")
    terminal.shows("↓Self", "q")
    terminal.tmux("send-keys", "q")
    assert terminal.status_after_the_end() == 0


def test_flames_mouse_and_resizing(known, terminal):
    terminal.start()
    terminal.click(0, 48)
    lines = terminal.shows("▏main").splitlines()
    assert [lines[3].index("▏", 1), lines[4].index("▏", 1)] == [80 * 90 // 100, 80 * 85 // 100]
    terminal.click(4, 10)
    terminal.shows("^85.0%  85 samples  parse")
    zoomed = terminal.shows("^▏parse$", "Enter").splitlines()
    assert zoomed[5].index("▏copy") == 80 * 30 // 85
    terminal.tmux("resize-window", "-x", "120", "-y", "30")
    terminal.shows(f"^▏peek {{{120 * 30 // 85 - 5}}}▏copy")
    terminal.shows("^▏parse +▏peek +▏copy", "i")
    terminal.tmux("resize-window", "-x", "20", "-y", "5")
    terminal.shows("Too small", "j", "Enter")
    for columns, rows in [(40, 8), (41, 9)]:
        terminal.tmux("resize-window", "-x", str(columns), "-y", str(rows))
        for number, title in enumerate(["Functions", "Calls", "Top", "Bottom", "Flames", "Source", "Threads"], 1):
            terminal.shows(f"{number} {title}", str(number), "G", "g", "NPage")


def test_counts_have_calls(sear, terminal):
    parser_run().save(sear, "a.sear")
    screen = terminal.start()
    assert functions(screen) == expected(sear.report())
    assert re.search(r"80 +4 +640  copy", screen)


def test_source_and_assembly(sear, terminal):
    save_hot(sear)
    terminal.start()
    terminal.shows(r"100.0% +\d+ +6 +sum \+= .*│ +1 \w+ \w+", "a")


def test_odd_names_and_an_empty_recording(sear, terminal):
    with_functions(sear, dict(zip(HOSTILE, HOSTILE)))
    screen = terminal.start()
    assert r"\x1b]0;title\x07" in screen and "宽…宽" in screen
    assert terminal.tmux("display", "-p", "#{pane_title}") != "title\n"
    assert len(re.findall(r"^ 11.1%", screen, re.MULTILINE)) == len(HOSTILE)
    terminal.shows("▏宽", "5")
    terminal.tmux("send-keys", "q")
    assert terminal.status_after_the_end() == 0
    terminal.tmux("rename-session", "old")
    Recording().save(sear)
    assert "The recording is empty" in terminal.start()
    for view in "234567":
        terminal.shows("q quit", view, "j", "l", "n")
    terminal.shows("is empty", "Enter", "1")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGABRT])
def test_a_signal_leaves_the_terminal_as_it_was(known, terminal, number):
    terminal.start()
    os.kill(int((known.folder / "pid").read_text()), number)
    assert terminal.status_after_the_end() == 128 + number


def test_without_a_terminal_it_is_the_report(known):
    assert known.run("show", "--thread", "first").stdout == known.run("report", "--thread", "first").stdout


def test_the_roofline_plot_puts_each_loop_at_its_figures(sear, terminal):
    path = shutil.copy(Path(__file__).parent / "fixtures" / "roofline-v1.sear", sear.folder)
    screen = terminal.start(path)
    assert "1 Functions 2 Calls" in screen and "8 Loops" in screen
    lines = screen.splitlines()
    foot = next(i for i, line in enumerate(lines) if "└" in line)
    tenth, one = lines[foot].index("┴0.1"), lines[foot].index("┴1")
    rows = {line.split()[0]: i for i, line in enumerate(lines) if "┤" in line}
    for number, loop in enumerate(sear.report(path)["rows"][:4], 1):
        column = one + (one - tenth) * math.log10(loop["flops"] / loop["bytes"])
        row = rows["1"] + (rows["10"] - rows["1"]) * math.log10(loop["gflops"])
        (at,) = [(i, line.index(str(number), 8, 58)) for i, line in enumerate(lines[:foot]) if i and str(number) in line[8:58]]
        assert at == (pytest.approx(row, abs=1), pytest.approx(column, abs=1))


def test_doctor_knows_the_libraries_of_the_views(sear):
    works = {check["name"]: check["works"] for check in json.loads(sear.run("doctor", "-f", "json").stdout)["checks"]}
    assert works["terminal"] and works["sql"]


def test_a_count_without_contexts_has_calls_but_no_trees(sear, terminal):
    parser_run().save(sear, "a.sear", "none")
    terminal.start("a.sear")
    for key in "345":
        assert "%" not in terminal.shows("calls but no stacks", key, "Down", "Enter")
        terminal.shows(r"caller +42\.9% .* parse", "c")


def test_a_sampled_tree_states_its_error(sear, terminal):
    parser_run().save(sear, "a.sear", tree_error=35)
    terminal.start("a.sear")
    for key in "35":
        terminal.shows(r"The tree is estimated, each node to within 25\.00%", key)
        terminal.shows("Iterations", "1")
