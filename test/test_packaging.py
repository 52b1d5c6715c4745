"""The layers, the generated files, and what the package says that it needs."""

import ast
import dataclasses
import re
import runpy
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.resources import resource
from probdyn_ros.settings.config_file import read_parameters, read_settings
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.settings.node import NodeSettings

ROOT = Path(__file__).resolve().parents[1]
SOURCES = sorted((ROOT / "probdyn_ros").glob("*/**/*.py"))
LAYERS = [
    {"base"},
    {"settings"},
    {"dynamics", "inference", "signals", "symbolic"},
    {"model"},
    {"learning"},
    {"monitor", "diagnosis"},
    {"estimator"},
    {"analysis", "control", "simulation", "recordings"},
    {"report"},
    {"nodes", "cli"},
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer}
ROS = re.compile(r"rclpy|launch|launch_ros|\w+_(msgs|srvs|interfaces)")
WITHOUT_ROSDEP_KEY = {"gz", "rosbags", "mcap"}  # package.xml and docs/install.md say why


def imports(path):
    """Every module that a file names in an import, also inside functions, or in `require`."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "require":
            yield from (name.value for name in node.args[:1] if isinstance(name, ast.Constant))


def test_imports_follow_the_layers():
    wrong = []
    for path in SOURCES:
        package = path.relative_to(ROOT).parts[1]
        for name in imports(path):
            top, _, rest = name.partition(".")
            upward = top == "probdyn_ros" and HEIGHT[rest.partition(".")[0]] > HEIGHT[package]
            if upward or (ROS.fullmatch(top) and package != "nodes"):
                wrong.append(f"{path.relative_to(ROOT)} imports {name}")
    assert not wrong


def test_package_xml_names_what_is_imported():
    keys = {element.text for element in ET.parse(ROOT / "package.xml").findall("exec_depend")}
    used = {
        name.partition(".")[0] for path in [*SOURCES, *ROOT.glob("launch/*.py")] for name in imports(path)
    }
    used -= {*sys.stdlib_module_names, "probdyn_ros", *WITHOUT_ROSDEP_KEY}
    assert not {name for name in used if not keys & {name, f"python3-{name}"}}


def test_setup_py_and_package_xml_have_one_version():
    assert (
        f'version="{ET.parse(ROOT / "package.xml").findtext("version")}"' in (ROOT / "setup.py").read_text()
    )


def test_the_generated_files_are_current():
    for path, text in runpy.run_path(str(ROOT / "scripts" / "generate_docs.py"))["outputs"]().items():
        assert path.read_text() == text, f"{path.name} is out of date: run `make docs`"


def test_the_default_file_holds_the_defaults_also_when_uncommented(tmp_path):
    file = resource("config", "default.yaml")
    (tmp_path / "all.yaml").write_text(file.read_text().replace("    # ", "    "))
    assert read_settings(file) == read_settings(tmp_path / "all.yaml") == Settings()
    names = {field.name for group in (Settings, NodeSettings) for field in dataclasses.fields(group)}
    assert set(read_parameters(tmp_path / "all.yaml")) == names


def test_a_missing_resource_is_named():
    with pytest.raises(ProbdynError, match=r"urdf/none\.urdf"):
        resource("urdf", "none.urdf")
