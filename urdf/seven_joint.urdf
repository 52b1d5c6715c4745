<?xml version="1.0"?>
<!-- A seven-joint arm for loads of up to 3 kg. Its joints twist and bend in turn, and it stands upright at zero. -->
<robot name="seven_joint">
  <material name="grey"><color rgba="0.75 0.77 0.8 1"/></material>
  <material name="blue"><color rgba="0.15 0.4 0.7 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0 0 0.075"/>
      <mass value="5"/>
      <inertia ixx="0.0244" ixy="0" ixz="0" iyy="0.0219" iyz="0" izz="0.025"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.075" rpy="0 0 0"/>
      <geometry><cylinder radius="0.1" length="0.15"/></geometry>
      <material name="grey"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.075" rpy="0 0 0"/>
      <geometry><cylinder radius="0.08" length="0.105"/></geometry>
    </collision>
  </link>

  <joint name="joint1" type="revolute">
    <parent link="base"/>
    <child link="link1"/>
    <origin xyz="0 0 0.15"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="150" velocity="2.5"/>
  </joint>

  <link name="link1">
    <inertial>
      <origin xyz="0 -0.02 0.11"/>
      <mass value="4"/>
      <inertia ixx="0.033" ixy="0" ixz="0" iyy="0.0308" iyz="0" izz="0.0217"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.085" length="0.2"/></geometry>
      <material name="blue"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.068" length="0.14"/></geometry>
    </collision>
  </link>

  <joint name="joint2" type="revolute">
    <parent link="link1"/>
    <child link="link2"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="200" velocity="2.5"/>
  </joint>

  <link name="link2">
    <inertial>
      <origin xyz="0.003 0.03 0.07"/>
      <mass value="4"/>
      <inertia ixx="0.0315" ixy="0" ixz="0" iyy="0.0296" iyz="0" izz="0.0192"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.08" length="0.2"/></geometry>
      <material name="grey"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.064" length="0.14"/></geometry>
    </collision>
  </link>

  <joint name="joint3" type="revolute">
    <parent link="link2"/>
    <child link="link3"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="100" velocity="2.5"/>
  </joint>

  <link name="link3">
    <inertial>
      <origin xyz="0 0.025 0.12"/>
      <mass value="3"/>
      <inertia ixx="0.0226" ixy="0" ixz="0" iyy="0.0213" iyz="0" izz="0.0127"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.075" length="0.2"/></geometry>
      <material name="blue"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.06" length="0.14"/></geometry>
    </collision>
  </link>

  <joint name="joint4" type="revolute">
    <parent link="link3"/>
    <child link="link4"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="100" velocity="2.5"/>
  </joint>

  <link name="link4">
    <inertial>
      <origin xyz="-0.002 -0.025 0.06"/>
      <mass value="2.7"/>
      <inertia ixx="0.0169" ixy="0" ixz="0" iyy="0.0159" iyz="0" izz="0.00992"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.09" rpy="0 0 0"/>
      <geometry><cylinder radius="0.07" length="0.18"/></geometry>
      <material name="grey"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.09" rpy="0 0 0"/>
      <geometry><cylinder radius="0.056" length="0.126"/></geometry>
    </collision>
  </link>

  <joint name="joint5" type="revolute">
    <parent link="link4"/>
    <child link="link5"/>
    <origin xyz="0 0 0.18"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="50" velocity="3"/>
  </joint>

  <link name="link5">
    <inertial>
      <origin xyz="0 -0.015 0.1"/>
      <mass value="1.8"/>
      <inertia ixx="0.0107" ixy="0" ixz="0" iyy="0.0101" iyz="0" izz="0.0057"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.09" rpy="0 0 0"/>
      <geometry><cylinder radius="0.065" length="0.18"/></geometry>
      <material name="blue"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.09" rpy="0 0 0"/>
      <geometry><cylinder radius="0.052" length="0.126"/></geometry>
    </collision>
  </link>

  <joint name="joint6" type="revolute">
    <parent link="link5"/>
    <child link="link6"/>
    <origin xyz="0 0 0.18"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="40" velocity="3"/>
  </joint>

  <link name="link6">
    <inertial>
      <origin xyz="0 0.004 0.03"/>
      <mass value="1.6"/>
      <inertia ixx="0.00421" ixy="0" ixz="0" iyy="0.00378" iyz="0" izz="0.00432"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.045" rpy="0 0 0"/>
      <geometry><cylinder radius="0.06" length="0.09"/></geometry>
      <material name="grey"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.045" rpy="0 0 0"/>
      <geometry><cylinder radius="0.048" length="0.063"/></geometry>
    </collision>
  </link>

  <joint name="joint7" type="revolute">
    <parent link="link6"/>
    <child link="link7"/>
    <origin xyz="0 0 0.09"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="20" velocity="3"/>
  </joint>

  <link name="link7">
    <inertial>
      <origin xyz="0.004 0 0.025"/>
      <mass value="1.2"/>
      <inertia ixx="0.00616" ixy="0" ixz="0" iyy="0.0052" iyz="0" izz="0.0096"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.025" rpy="0 0 0"/>
      <geometry><cylinder radius="0.1" length="0.05"/></geometry>
      <material name="blue"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.025" rpy="0 0 0"/>
      <geometry><cylinder radius="0.08" length="0.035"/></geometry>
    </collision>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="link7"/>
    <child link="tool"/>
    <origin xyz="0 0 0.05"/>
  </joint>
  <link name="tool"/>
</robot>
