"""`sear image`, `--container` and the script behind them."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, need, need_root, tool

IMAGE = "localhost/sear-test"
SCRIPT = ROOT / "packaging" / "sear-container"


def copy_with_libraries(program, tree, place):
    (tree / place).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(program, tree / place)
    listed = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    for library in re.findall(r"(/\S+) \(0x", listed):
        (tree / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, tree / library[1:])


@pytest.fixture(scope="module")
def podman(shared_folder, build, tmp_path_factory):
    """The environment of a podman with a store of its own, which holds an image made of local files."""
    need("podman")
    need_root("use podman without setting it up")
    home = tmp_path_factory.mktemp("podman")
    (home / "storage.conf").write_text(f'[storage]\ndriver="vfs"\ngraphroot="{home}/graph"\nrunroot="{home}/run"\n')
    (home / "containers.conf").write_text(
        '[containers]\nnetns="none"\ndefault_ulimits=["nofile=1024:1024", "nproc=1024:1024"]\n'
        f'[engine]\nruntime="runc"\ncgroup_manager="cgroupfs"\nevents_logger="none"\ntmp_dir="{home}/tmp"\n')
    env = {"CONTAINERS_STORAGE_CONF": f"{home}/storage.conf", "CONTAINERS_CONF": f"{home}/containers.conf",
           "PATH": "/usr/bin:/usr/sbin:/bin", "SEAR_CONTAINER_TOOL": "podman"}
    tree = home / "tree"
    (tree / "usr" / "lib").mkdir(parents=True)
    (tree / "lib").symlink_to("usr/lib")
    copy_with_libraries("/bin/sh", tree, "bin/sh")
    for image in ["localhost/bare", IMAGE]:
        tool("tar", "-C", tree, "-cf", home / "tree.tar", ".")
        subprocess.run(["podman", "import", "--quiet", home / "tree.tar", image], env=env, check=True)
        for program in [shared_folder / "sear", shared_folder / "sear-translator", Path("/bin/cp")]:
            copy_with_libraries(program, tree, f"usr/bin/{program.name}")
        copy_with_libraries(build("tally.c", "-g"), tree, "only-here/tally")
    trial = subprocess.run(["podman", "run", "--rm", IMAGE, "/bin/sh", "-c", ":"], env=env, capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"podman cannot run containers here: {trial.stderr}")
    return env


@pytest.mark.once
def test_the_build_and_the_count_run_in_the_container(sear, podman):
    folder = sear.folder / 'a "b", c:d'
    folder.mkdir()
    options = {"as_root": True, "env": podman, "cwd": folder}
    done = sear.run("count", "--container", IMAGE, "--tag", "base", "--build", "cp /only-here/tally 'my app'",
                    "./my app", "1000", **options)
    assert done.stdout == f"{folder}\n"
    assert sear.report(folder / ".sear" / "base.sear").row("spin")["self"] == 2002
    options["env"] = {**podman, "SEAR_IMAGE": IMAGE}
    sear.run("count", "-o", "one.sear", "/only-here/tally", "10", "7", status=7, **options)
    assert sear.report(folder / "one.sear").row("spin")["self"] == 22
    assert "cannot write ../lost.sear" in sear.error("count", "-o", "../lost.sear", "true", status=125, **options)
    for image, message in [("localhost/bare", "has no sear"), ("localhost/absent", "cannot find the image")]:
        assert message in sear.run("count", "--container", image, "true", status=125, **options).stderr


@pytest.mark.once
def test_the_script_from_outside(sear, podman):
    env = {**podman, "SEAR_IMAGE": IMAGE, "SEAR_BUILD": "cp /only-here/tally 'my app'", "SEAR_COMMAND": "'./my app' 1000"}

    def script(*words):
        return subprocess.check_output(["dash", SCRIPT, *words], env=env, cwd=sear.folder, text=True)

    script("run")
    script("run", "more", "--", "./my app", "3000")
    assert int(script("total", "more")) - int(sear.run("total", "head").stdout) == 4000


@pytest.fixture
def fake_tool(sear):
    """Returns an environment in which this container tool only writes down its last arguments."""
    def install(name, status=0):
        path = sear.folder / name
        path.write_text(f"#!/usr/bin/python3\nimport json, sys\njson.dump(sys.argv[1:], open('words', 'w'))\nexit({status})")
        path.chmod(0o755)
        return {"SEAR_CONTAINER_TOOL": str(path), "SEAR_SOURCE": str(sear.folder)}

    shutil.copytree(ROOT / "packaging", sear.folder / "packaging")
    return install


def flag_values(sear, *flags):
    words = json.loads((sear.folder / "words").read_text())
    return [words[words.index(flag) + 1] if flag in words else None for flag in flags]


def test_the_platform_and_the_base_reach_the_tool(sear, fake_tool):
    env = {**fake_tool("podman"), "SEAR_PLATFORM": "linux/riscv64"}
    sear.run("image", "--platform", "linux/arm64", "--base", "my base", env=env)
    assert flag_values(sear, "--tag", "--platform", "--build-arg", "--file") == [
        "sear", "linux/arm64", "BASE=my base", f"{sear.folder}/packaging/Containerfile"]
    sear.run("count", "--container", "mine", "true", env=env)
    assert flag_values(sear, "--platform", "--user") == ["linux/riscv64", None]
    sear.run("count", "--container", "mine", "true", env=fake_tool("docker"))
    owner = (sear.folder / "words").stat()
    assert flag_values(sear, "--platform", "--user") == [None, f"{owner.st_uid}:{owner.st_gid}"]


def test_mistakes(sear, fake_tool):
    assert "could not build" in sear.error("image", status=125, env=fake_tool("podman", 1))
    assert "SEAR_SOURCE" in sear.error("image", status=125, env={**fake_tool("podman"), "SEAR_SOURCE": "/absent"})
    assert "neither podman nor docker" in sear.error("image", status=125, env={"PATH": "/absent"})
    assert "cannot be an image" in sear.run("count", "--container=--privileged", "true", status=125).stderr


@pytest.mark.once
def test_the_script_is_posix():
    tool("shellcheck", "--shell=sh", SCRIPT)
