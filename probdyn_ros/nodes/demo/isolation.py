"""Keeping the demo, the tests and the benchmarks away from any real robot."""

import os

# Each of these can point discovery at another machine, whatever the discovery range.
PEER_VARIABLES = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS2_EASY_MODE",
    "ROS_LOCALHOST_ONLY",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_ENVIRONMENT_FILE",
    "CYCLONEDDS_URI",
    "ZENOH_SESSION_CONFIG_URI",
    "ZENOH_CONFIG_OVERRIDE",
    "GZ_RELAY",
)
DOMAINS = range(80, 100)


def isolate(domain: str | None = None) -> None:
    """Make this process and its children talk only to localhost. Call it before ROS starts.

    The ROS domain is `domain`, or else one of 80 to 99 that is not the user's own.
    """
    usual = os.environ.get("ROS_DOMAIN_ID")
    free = [str(number) for number in DOMAINS if str(number) != usual]
    for name in PEER_VARIABLES:
        os.environ.pop(name, None)
    if os.environ.get("ROS_DISTRO") == "humble":  # it knows no discovery range
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ.update(
        ROS_DOMAIN_ID=domain or free[os.getpid() % len(free)],
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
        RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
        SKIP_DEFAULT_XML="1",
        GZ_IP="127.0.0.1",
        GZ_PARTITION=f"probdyn_{os.getpid()}",
    )
