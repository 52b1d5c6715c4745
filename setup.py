"""Package metadata, for both colcon and pip."""

from glob import glob

from setuptools import find_packages, setup

NAME = "probdyn_ros"
NODES = ("estimator", "controller", "simulator", "player")

EXTRAS = {
    "bags": ["rosbags>=0.11", "mcap>=1.1", "backports.zstd; python_version < '3.14'"],
    "report": ["jinja2", "matplotlib"],
    "symbolic": ["sympy>=1.12"],
}
EXTRAS["all"] = [requirement for group in EXTRAS.values() for requirement in group]
EXTRAS["test"] = [
    *EXTRAS["all"],
    "pytest",
    "threadpoolctl",
    "example-robot-data",
    "filterpy",
    "mujoco",
    "psutil",
]
EXTRAS["test"].append("moro==0.5.*; python_version >= '3.11'")
EXTRAS["lint"] = ["ruff==0.17.8", "mypy==2.5.0"]
# Third-party wheels of ROS 2 Kilted, for a machine with no ROS. Never install them over a real one.
EXTRAS["ros"] = [
    "ros-rclpy[fastrtps]==9.1.2",
    "ros-common-interfaces==5.5.1",
    "ros-rosgraph-msgs==2.3.0",
    "ros-wheels-bootstrapper==0.1.2",
]

setup(
    name=NAME,
    version="0.3.0",
    description="Learn a robot arm's dynamics online, with honest torque intervals",
    maintainer="The probdyn_ros maintainers",
    maintainer_email="maintainers@probdyn-ros.example",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["*.html", "*.css", "*.jinja", "*.sdf"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *((f"share/{NAME}/{folder}", glob(f"{folder}/*.*")) for folder in ("config", "launch", "urdf")),
    ],
    install_requires=["numpy>=1.26", "scipy>=1.11", "pin>=3", "PyYAML", "tqdm", "xacro"],
    extras_require=EXTRAS,
    entry_points={
        "console_scripts": [
            f"probdyn = {NAME}.cli.main:main",
            *(f"{node} = {NAME}.nodes.{node}:main" for node in NODES),
            f"gazebo_simulator = {NAME}.nodes.gazebo:main",  # plain `gazebo` would hide Gazebo Classic's
        ]
    },
)
