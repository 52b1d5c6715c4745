<?xml version="1.0"?>
<!-- Two links that move in a vertical plane beside a post. Both are level at zero; positive lifts them. -->
<robot name="two_link">
  <material name="grey"><color rgba="0.75 0.77 0.8 1"/></material>
  <material name="blue"><color rgba="0.15 0.4 0.7 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0 0 0.5"/>
      <mass value="8"/>
      <inertia ixx="0.673" ixy="0" ixz="0" iyy="0.672" iyz="0" izz="0.01"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.5" rpy="0 0 0"/>
      <geometry><cylinder radius="0.05" length="1"/></geometry>
      <material name="grey"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.5" rpy="0 0 0"/>
      <geometry><cylinder radius="0.04" length="0.7"/></geometry>
    </collision>
  </link>

  <joint name="joint1" type="revolute">
    <parent link="base"/>
    <child link="link1"/>
    <origin xyz="0 0.1 1"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-3" upper="3" effort="120" velocity="4"/>
  </joint>

  <link name="link1">
    <inertial>
      <origin xyz="0.22 0 0"/>
      <mass value="3"/>
      <inertia ixx="0.00184" ixy="0" ixz="0" iyy="0.051" iyz="0" izz="0.0515"/>
    </inertial>
    <visual>
      <origin xyz="0.225 0 0" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.035" length="0.45"/></geometry>
      <material name="blue"/>
    </visual>
    <collision>
      <origin xyz="0.225 0 0" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.028" length="0.315"/></geometry>
    </collision>
  </link>

  <joint name="joint2" type="revolute">
    <parent link="link1"/>
    <child link="link2"/>
    <origin xyz="0.45 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-2.5" upper="2.5" effort="50" velocity="5"/>
  </joint>

  <link name="link2">
    <inertial>
      <origin xyz="0.17 0 0"/>
      <mass value="2"/>
      <inertia ixx="0.0009" ixy="0" ixz="0" iyy="0.0207" iyz="0" izz="0.0209"/>
    </inertial>
    <visual>
      <origin xyz="0.175 0 0" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.03" length="0.35"/></geometry>
      <material name="grey"/>
    </visual>
    <collision>
      <origin xyz="0.175 0 0" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.024" length="0.245"/></geometry>
    </collision>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="link2"/>
    <child link="tool"/>
    <origin xyz="0.35 0 0"/>
  </joint>
  <link name="tool"/>
</robot>
