"""Running JavaScript under Node, with the packages of tests/protocols and Oddson's own client."""

import subprocess
from functools import cache
from pathlib import Path

from tests.support.processes import program

PACKAGES = Path(__file__).parents[1] / "protocols"
JS_CLIENT = Path(__file__).parents[2] / "clients" / "js"


@cache
def install():
    npm = program("npm", "npm")
    installed = PACKAGES / "node_modules" / ".package-lock.json"
    lock = PACKAGES / "package-lock.json"
    if not installed.exists() or installed.stat().st_mtime < lock.stat().st_mtime:
        subprocess.run([npm, "ci", "--ignore-scripts", "--no-audit"], cwd=PACKAGES, check=True)


def command(code):
    install()
    return ["node", "--input-type=module", "--eval", code]


def run(code, **options):
    """What the module printed. An exception or an unhandled rejection fails the test."""
    done = subprocess.run(
        command(code), cwd=PACKAGES, capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def tool(name, *arguments, **options):
    install()
    path = PACKAGES / "node_modules" / ".bin" / name
    return subprocess.run(
        [path, *arguments], cwd=PACKAGES, capture_output=True, text=True, **options
    )
