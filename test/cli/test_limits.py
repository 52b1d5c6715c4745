"""Input past a limit is refused with one line, by a command whose memory and time are capped."""

import io
import resource
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from conftest import ROOT

from probdyn_ros import Model, ProbdynError

URDF = (ROOT / "urdf" / "pendulum.urdf").read_text()
XACRO = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'
MACROS = '<xacro:macro name="m0"><link name="x"/></xacro:macro>' + "".join(
    f'<xacro:macro name="m{i}">{f"<xacro:m{i - 1}/>" * 10}</xacro:macro>' for i in range(1, 10)
)
ALIASES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{i}: &a{i} {{{', '.join(f'k{k}: *a{i - 1}' for k in range(9))}}}\n" for i in range(1, 10)
)


def within(text):
    return URDF.replace("</robot>", f"{text}</robot>")


def chain(count):
    links = "".join(f'<link name="f{i}"/>' for i in range(count))
    parents = ["link1", *(f"f{i}" for i in range(count))]
    joint = '<joint name="j{0}" type="fixed"><parent link="{1}"/><child link="f{0}"/></joint>'
    return within(links + "".join(joint.format(i, parents[i]) for i in range(count)))


FILES = {
    "large.yaml": lambda: "a: 1\n" * 4_000_000,
    "aliases.yaml": lambda: "probdyn:\n  ros__parameters:\n    " + ALIASES.replace("\n", "\n    "),
    "macros.xacro": lambda: XACRO.format(MACROS + "<xacro:m9/>"),
    "text.xacro": lambda: XACRO.format("""<link name="${'x' * 10**10}"/>"""),
    "deep.urdf": lambda: within("<a>" * 2000 + "</a>" * 2000),
    "chain.urdf": lambda: chain(30_000),
    "longer.urdf": lambda: chain(3000),
    "crowded.urdf": lambda: within("<a/>" * 4_700_000),
    "months.csv": lambda: "time,joint1.position\n" + "".join(f"{i * 3e6},{i / 10}\n" for i in range(4)),
}


def refusal(folder, *words):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    command = [sys.executable, "-m", "probdyn_ros", *words]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, preexec_fn=cap, timeout=300)
    lines = [line for line in result.stderr.splitlines() if "warning" not in line]
    assert result.returncode == 1 and len(lines) == 1, result.stderr
    return lines[0]


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit(tmp_path, name):
    (tmp_path / "arm.urdf").write_text(URDF)
    (tmp_path / "run.csv").write_text("time,joint1.position\n0,0\n0.1,0\n")
    (tmp_path / name).write_text(FILES[name]())
    place = {"yaml": ["run.csv", "--config", name], "csv": [name]}.get(
        name.split(".")[1], ["run.csv", "--urdf", name]
    )
    said = refusal(tmp_path, "simulate", "--urdf", "arm.urdf", "--out", "out.csv", *place)
    assert "limit" in said or "make one motion" in said


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_file_with_huge_arrays(tmp_path, version):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**11,)})
    for content in (header.getvalue(), header.getvalue() + bytes(50_000_000)):
        with (
            zipfile.ZipFile(ROOT / "test" / "data" / f"format_{version}.npz") as good,
            zipfile.ZipFile(tmp_path / "arm.npz", "w", zipfile.ZIP_DEFLATED) as bad,
        ):
            for member in good.namelist():
                bad.writestr(member, content if member == "grams.npy" else good.read(member))
        assert "restore a copy" in refusal(tmp_path, "inspect", "arm.npz")


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_file_with_impossible_values(tmp_path, version):
    arrays = dict(np.load(ROOT / "test" / "data" / f"format_{version}.npz"))
    name = "covariance" if version == 1 else "arm_covariance"
    spread = np.sqrt(arrays[name].diagonal())
    for changes in (
        {"support": arrays["support"] + 10**6},
        {"support": -arrays["support"]},
        {"noise_variance": -arrays["noise_variance"]},
        {"noise_variance": 0 * arrays["noise_variance"]},
        {name: -arrays[name]},
        {name: 3 * np.diag(spread**2) - 2 * np.outer(spread, spread)},
        {"grams": -arrays["grams"]},
    ):
        np.savez(tmp_path / "arm.npz", **arrays | changes)
        with pytest.raises(ProbdynError, match="damaged"):
            Model.load(tmp_path / "arm.npz")
