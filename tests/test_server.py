import gzip
import json
import os
import re
import shutil
import socket
from pathlib import Path
from urllib.parse import quote

import pytest
import viewer_checks as viewers
from format_writer import Recording
from harness import PROGRAMS, tool, wait_until
from served import serving
from test_annotate import save_hot


def fetch_profile(server):
    return json.loads(gzip.decompress(server.request("GET", f"{server.base}/profile.json")[2]))


def test_the_link_opens_in_the_real_loader_and_nothing_stays_behind(known):
    with serving(known, "open", "-P", "0") as server:
        base = server.address.rpartition("/")[0]
        assert server.link == (f"https://profiler.firefox.com/from-url/{quote(server.address, safe='')}"
                               f"/?symbolServer={quote(base, safe='')}")
        assert viewers.firefox(server.link)[0] == 100
        listeners = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines() if line.split()[3] == "0A"]
        assert [entry for entry in listeners if entry.endswith(f":{server.port:04X}")] == [f"0100007F:{server.port:04X}"]
    assert os.listdir(known.folder) == ["made.sear"]
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind(("127.0.0.1", server.port))


def test_token_host_and_cors(known):
    with serving(known, "open", "-P", "0") as server, serving(known, "open", "-P", "0") as other:
        path = f"{server.base}/profile.json"
        assert re.fullmatch("/[0-9a-f]{40}", server.base) and server.base != other.base
        for wrong in ["/", "/profile.json", f"{other.base}/profile.json", f"{server.base}0/profile.json",
                      f"{server.base}/../made.sear", f"{server.base}/made.sear"]:
            assert server.request("GET", wrong)[0] == 404
        for host, status in [("localhost:9", 200), ("LOCALHOST", 200), ("elsewhere.test", 403), ("localhost.test", 403),
                             ("127.0.0.1.test:80", 403), ("127.0.0.1:80@x", 403)]:
            assert server.request("GET", path, Host=host)[0] == status
        assert server.request("GET", path)[1]["Access-Control-Allow-Origin"] == "*"
        status, headers, _ = server.request("OPTIONS", f"{server.base}/source/v1", Access_Control_Request_Headers="x-a")
        assert (status, headers["Access-Control-Allow-Headers"], headers["Access-Control-Allow-Origin"]) == (204, "x-a", "*")
        assert server.request("POST", f"{server.base}/asm/v1", "[" * 100000)[0] == 413
        assert "error" in json.loads(server.request("POST", f"{server.base}/asm/v1", "[" * 50000)[2])


def test_ports(known):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with serving(known, "open", env={"SERVE_PORT": str(port)}) as server:
            assert port < server.port < port + 200 and f"port {port} is busy" in server.text
    with serving(known, "open") as server:
        assert 3757 <= server.port < 3957
    assert "SERVE_PORT" in known.error("open", env={"SERVE_PORT": "http"})
    assert "--port" in known.error("open", "-P", "70000")
    assert "firefox" in known.error("open", "--viewer", "other")


def test_over_ssh(known):
    with serving(known, "open", "-P", "0", env={"SSH_CONNECTION": "192.0.2.1 5000 192.0.2.9 2222"}) as server:
        assert re.search(rf"ssh -N -L {server.port}:127.0.0.1:{server.port} -p 2222 \w+@192.0.2.9\n", server.text)


@pytest.mark.parametrize("flags, display, opens", [([], ":0", True), ([], "", False), (["--no-open"], ":0", False)])
def test_record_open_starts_the_browser_if_there_is_a_display(sear, flags, display, opens):
    browser, opened = sear.folder / "browser", sear.folder / "opened"
    browser.write_text('#!/bin/sh\necho "$1" > part; mv part opened\n')
    browser.chmod(0o755)
    with serving(sear, "record", "--open", "-P", "0", *flags, "sh", "-c", "exit 3", status=3,
                 env={"BROWSER": str(browser), "DISPLAY": display}) as server:
        if opens:
            wait_until(opened.exists)
            assert opened.read_text() == server.link + "\n"
    assert opened.exists() == opens


def test_samply_habits(sear):
    report = sear.profile("--open", "--save-only", "--no-open", "-P", "3000+", "true", env={"SAMPLY_RATE": "250"})
    assert report["run"]["rate_hz"] == 250
    assert sear.profile("-r", "500", "true", env={"SAMPLY_RATE": "250"})["run"]["rate_hz"] == 500


def record_own_copy(sear, *flags):
    folder = sear.folder / "a 'b' é"
    folder.mkdir()
    for name in ["inlined.c", "work.h"]:
        shutil.copy(PROGRAMS / name, folder)
    tool("gcc", "-O2", "-g", *flags, folder / "inlined.c", "-o", folder / "program")
    sear.run("record", folder / "program")
    return folder


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_source_and_assembly(sear, build_id):
    folder = record_own_copy(sear, f"-Wl,--build-id={build_id}")
    source = folder / "inlined.c"
    listing = tool("objdump", "--disassemble=outer", "--no-show-raw-insn", folder / "program")
    addresses = [int(address, 16) for address in re.findall(r"^ +([0-9a-f]+):", listing, re.MULTILINE)]
    with serving(sear, "open", "-P", "0") as server:
        library = next(lib for lib in fetch_profile(server)["libs"] if lib["name"] == "program")
        request = {"debugName": "program", "debugId": library["breakpadId"], "startAddress": hex(addresses[0]),
                   "size": "0x1", "continueUntilFunctionEnd": True}
        assert server.ask("source", file=str(source)) == {"source": source.read_text()}
        instructions = server.ask("asm", **request)["instructions"]
        assert [addresses[0] + offset for offset, _ in instructions] == addresses
        assert "dec ecx" in [text for _, text in instructions]
        assert "error" in server.ask("asm", **{**request, "startAddress": "0x10"})
        assert "error" in server.ask("asm", **{**request, "debugId": "0" * 33})

        source.write_text("edited")
        tool("gcc", "-O0", PROGRAMS / "inlined.c", "-o", folder / "program")
        assert "has changed" in server.ask("source", file=str(source))["error"]
        assert "has changed" in server.ask("asm", **request)["error"]


@pytest.mark.parametrize("architecture, syntax", [("aarch64", "ARM"), ("riscv64", "GNU")])
def test_assembly_names_its_architecture(sear, architecture, syntax):
    addresses = save_hot(sear, architecture)
    with serving(sear, "open", "-P", "0") as server:
        [library] = [lib for lib in fetch_profile(server)["libs"] if lib["name"] == "hot.so"]
        answer = server.ask("asm", debugId=library["breakpadId"], startAddress=hex(addresses[0]), size="0x10")
    assert (answer["arch"], answer["syntax"]) == (architecture, [syntax]) and answer["instructions"]


def test_the_real_viewer_shows_source_and_assembly(sear):
    record_own_copy(sear)
    with serving(sear, "open", "-P", "0") as server:
        profile = fetch_profile(server)
        names = [profile["shared"]["stringArray"][name] for name in profile["shared"]["funcTable"]["name"]]
        text = viewers.node("firefox.mjs", server.link, "function", "annotate", f"f-{names.index('inner')}", "--mode", "all")
    assert "// hot" in text and "dec ecx" in text


def test_a_recording_from_someone_else_cannot_fetch_files(sear):
    made = Recording()
    module = made.add("MODS", kind=1, path="/bin/true", build_id="00", size=0, mtime_ns=0)
    paths = [sear.folder / name for name in ["private.txt", "private.c", "unnamed.c"]]
    for path in paths:
        path.write_text("private")
    made.tables["SRCS"] = []
    for path in paths[:2]:
        made.sample([made.location((made.add("FUNC", module=module, name="f", file=str(path), address=0x2000, size=4096), 1))])
        made.add("SRCS", path=str(path), digest=1)
    made.save(sear)
    with serving(sear, "open", "-P", "0") as server:
        for path in [*paths, "private.c"]:
            assert list(server.ask("source", file=str(path))) == ["error"]
        assert "has changed" in server.ask("asm", debugId="0" * 33, startAddress="0x2000", size="0x10")["error"]


@pytest.mark.parametrize("name", ["private.txt", "link.c"])
def test_debug_information_cannot_pass_off_other_files_as_source(sear, name):
    (sear.folder / "private.txt").write_text("private")
    (sear.folder / "link.c").symlink_to("private.txt")
    text = (PROGRAMS / "inlined.c").read_text().replace("#define INLINE", f'#line 1 "{sear.folder / name}"\n#define INLINE')
    (sear.folder / "program.c").write_text(text)
    tool("gcc", "-O2", "-g", f"-I{PROGRAMS}", sear.folder / "program.c", "-o", sear.folder / "program")
    assert sear.profile("./program").row("inner")["file"] == str(sear.folder / name)
    with serving(sear, "open", "-P", "0") as server:
        assert list(server.ask("source", file=str(sear.folder / name))) == ["error"]
