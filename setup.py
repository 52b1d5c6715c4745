"""Package metadata, for both colcon and pip."""

from glob import glob

from setuptools import find_packages, setup

NAME = "probdyn_ros"

setup(
    name=NAME,
    version="0.1.0",
    description="Learn a robot arm's dynamics online, with honest torque intervals",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        *((f"share/{NAME}/{folder}", glob(f"{folder}/*.*")) for folder in ("config", "launch", "urdf")),
    ],
    install_requires=["numpy>=1.26", "scipy>=1.11", "pin>=3", "PyYAML", "threadpoolctl", "tqdm", "xacro"],
    entry_points={"console_scripts": ["probdyn = probdyn_ros.cli.main:main"]},
)
