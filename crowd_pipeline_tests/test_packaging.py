"""What is installed: the wheel's files, and the lock on each system."""

import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
SYSTEMS = {
    "linux": {"os_name": "posix", "platform_system": "Linux", "platform_machine": "x86_64"},
    "darwin": {"os_name": "posix", "platform_system": "Darwin", "platform_machine": "arm64"},
    "win32": {"os_name": "nt", "platform_system": "Windows", "platform_machine": "AMD64"},
}


def test_the_wheel_holds_every_module_template_and_data_file(tmp_path):
    skipped = shutil.ignore_patterns("__pycache__", ".*")
    package = shutil.copytree(ROOT / "crowd_pipeline", tmp_path / "crowd_pipeline", ignore=skipped)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path)
    wanted = {path.relative_to(tmp_path).as_posix() for path in package.rglob("*") if path.is_file()}
    # With neither --wheel nor --sdist, it makes the wheel from the source archive, which must be whole too.
    build = [sys.executable, "-m", "build", "--no-isolation"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    with ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted
    assert {"crowd_pipeline/defs/own_instance/dagster.yaml", "crowd_pipeline/desk/templates/desk.js"} < wanted


@pytest.mark.parametrize("python", ["3.11.2", "3.12.0", "3.13.0"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_lock_has_one_allowed_version_of_each_dependency(system, python):
    place = SYSTEMS[system] | {
        "sys_platform": system,
        "python_full_version": python,
        "python_version": python[:4],
    }
    lines = map(Requirement, (ROOT / "requirements.lock").read_text(encoding="utf-8").splitlines())
    pins = [pin for pin in lines if pin.marker is None or pin.marker.evaluate(place)]
    assert set(Counter(pin.name for pin in pins).values()) == {1}
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    extras = [each for extra in PROJECT["optional-dependencies"].values() for each in extra]
    for wanted in map(Requirement, [*PROJECT["dependencies"], *extras]):
        assert versions[canonicalize_name(wanted.name)] in wanted.specifier
    assert ("uvloop" in versions, "pywin32" in versions) == (system != "win32", system == "win32")


def test_dagster_dev_in_the_checkout_has_the_settings_of_a_lake():
    """A copy, because Git on Windows checks a link out as a text file."""
    assert (ROOT / "dagster.yaml").read_bytes() == (
        ROOT / "crowd_pipeline/defs/own_instance/dagster.yaml"
    ).read_bytes()
