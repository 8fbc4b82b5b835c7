"""The workflow's own shell step, with a local repository for GitHub."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from booktools.editions import ROOT, read

STEPS = yaml.safe_load(read(ROOT / ".github/workflows/book.yml"))["jobs"]["publish"]["steps"]
[STEP] = [step for step in STEPS if step.get("id") == "branch"]
OLD, NEW = (f"wheels/encoder_lib-0.1.0+{digest}-py3-none-any.whl" for digest in ("0a", "1b"))


@pytest.fixture
def github(tmp_path):
    return GitHub(tmp_path)


class GitHub:
    def __init__(self, folder):
        self.folder, self.remote = folder, folder / "owner/name"
        self.environment = {
            "PATH": os.environ["PATH"],
            "GITHUB_SERVER_URL": folder.as_uri(),
            "GITHUB_REPOSITORY": "owner/name",
            "GITHUB_SHA": "abc",
        }
        self.remote.mkdir(parents=True)
        self.run("git init --bare", self.remote)

    def run(self, script, folder):
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.check_output(command, cwd=folder, env=self.environment, text=True)

    def publish(self, *files, script=STEP["run"]):
        """The folder that Pages would get. Each file holds its own name."""
        site = Path(tempfile.mkdtemp(dir=self.folder), "site")
        for file in files:
            (site / file).parent.mkdir(parents=True, exist_ok=True)
            (site / file).write_text(file, encoding="utf-8")
        self.run(script, site.parent)
        return site

    def branch(self):
        return set(self.run("git ls-tree -r --name-only gh-pages", self.remote).split())


def links(*wheels):
    return [f'<a href="{Path(wheel).name}">{Path(wheel).name}</a>' for wheel in wheels]


def test_earlier_wheels_stay_and_earlier_pages_go(github):
    site = github.publish("old.html", OLD, "wheels/index.html")
    assert github.branch() == {".nojekyll", "old.html", OLD, "wheels/index.html"}
    assert read(site / "wheels/index.html").splitlines() == links(OLD)
    for _ in range(2):  # the second time, the branch has the new wheel too
        site = github.publish("new.html", NEW, "wheels/index.html")
        assert github.branch() == {".nojekyll", "new.html", OLD, NEW, "wheels/index.html"}
        assert read(site / OLD) == OLD
        assert read(site / "wheels/index.html").splitlines() == links(OLD, NEW)


def test_a_branch_from_before_there_were_wheels(github):
    push = """cd site; git init -b gh-pages; git add .
        git -c user.name=a -c user.email=a@example.org commit -m old
        git push "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" gh-pages"""
    github.publish("old.html", script=push)
    github.publish(NEW)
    assert github.branch() == {".nojekyll", NEW, "wheels/index.html"}


@pytest.mark.parametrize("command", ["ls-remote", "clone"])
def test_a_branch_that_cannot_be_read_is_not_replaced(github, command):
    github.publish(OLD)
    failing = f'git() {{ [ "$1" != {command} ] && command git "$@"; }}\n'
    with pytest.raises(subprocess.CalledProcessError):
        github.publish(NEW, script=failing + STEP["run"])
    assert OLD in github.branch()


def test_pages_gets_the_site_once_its_wheels_are_safe_on_the_branch():
    upload, deploy = STEPS[STEPS.index(STEP) + 1 :]
    assert upload["uses"].startswith("actions/upload-pages-artifact@")
    assert upload["with"] == {"path": "site"}
    assert deploy["uses"].startswith("actions/deploy-pages@")
