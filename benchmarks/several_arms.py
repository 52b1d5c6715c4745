"""Larger robots for the benchmarks."""

import xml.etree.ElementTree as ET


def several(urdf, arms):
    """Return a URDF with copies of one arm side by side on a table."""
    robot = ET.fromstring('<robot name="several"><link name="table"/></robot>')
    for arm in range(arms):
        parts = ET.fromstring(urdf)
        children = {child.get("link") for child in parts.iter("child")}
        base = next(link.get("name") for link in parts.findall("link") if link.get("name") not in children)
        for element in parts.iter():
            key = {"link": "name", "joint": "name", "parent": "link", "child": "link"}.get(element.tag)
            if key:
                element.set(key, f"arm{arm}_{element.get(key)}")
        robot.extend(parts.findall("link") + parts.findall("joint"))
        mount = f'<parent link="table"/><child link="arm{arm}_{base}"/><origin xyz="{2 * arm} 0 0"/>'
        robot.append(ET.fromstring(f'<joint name="mount{arm}" type="fixed">{mount}</joint>'))
    return ET.tostring(robot, encoding="unicode")
