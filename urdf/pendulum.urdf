<?xml version="1.0"?>
<!-- A rod that swings beside a post. It hangs straight down at zero. -->
<robot name="pendulum">
  <material name="grey"><color rgba="0.75 0.77 0.8 1"/></material>
  <material name="blue"><color rgba="0.15 0.4 0.7 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0 0 0.4"/>
      <mass value="5"/>
      <inertia ixx="0.269" ixy="0" ixz="0" iyy="0.269" iyz="0" izz="0.004"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.4" rpy="0 0 0"/>
      <geometry><cylinder radius="0.04" length="0.8"/></geometry>
      <material name="grey"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.4" rpy="0 0 0"/>
      <geometry><cylinder radius="0.032" length="0.56"/></geometry>
    </collision>
  </link>

  <joint name="joint1" type="revolute">
    <parent link="base"/>
    <child link="link1"/>
    <origin xyz="0 0.1 0.8"/>
    <axis xyz="0 1 0"/>
    <limit lower="-3.1" upper="3.1" effort="60" velocity="8"/>
  </joint>

  <link name="link1">
    <inertial>
      <origin xyz="0 0 -0.25"/>
      <mass value="2"/>
      <inertia ixx="0.042" ixy="0" ixz="0" iyy="0.042" iyz="0" izz="0.000625"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.25" rpy="0 0 0"/>
      <geometry><cylinder radius="0.025" length="0.5"/></geometry>
      <material name="blue"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.25" rpy="0 0 0"/>
      <geometry><cylinder radius="0.02" length="0.35"/></geometry>
    </collision>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="link1"/>
    <child link="tool"/>
    <origin xyz="0 0 -0.5"/>
  </joint>
  <link name="tool"/>
</robot>
