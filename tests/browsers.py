"""Drives pages in real browsers. Each browser starts once, and serves all tests until it is closed."""

import atexit
import itertools
import json
import subprocess

from harness import need
from viewer_checks import SCRIPTS, need_node

BROWSERS = ["chromium", "firefox-esr"]
visits = itertools.count()
drivers = {}


def driver(browser):
    need_node()
    need(browser)
    if browser not in drivers:
        drivers[browser] = subprocess.Popen(["node", SCRIPTS / "page.mjs", browser], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    return drivers[browser]


@atexit.register
def close_all():
    while drivers:
        drivers.popitem()[1].communicate(timeout=60)


def drive(sear, *steps, browser="chromium", file="out.html", address=""):
    """What the page showed at first and after each step of viewers/page.mjs."""
    process = driver(browser)
    # A new query makes the browser load a file anew.
    print(json.dumps([f"{(sear.folder / file).as_uri()}?{next(visits)}{address}", *steps]), file=process.stdin, flush=True)
    result = json.loads(process.stdout.readline())
    assert result["problems"] == []
    return result["screens"]
