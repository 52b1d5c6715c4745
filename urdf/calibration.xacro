<?xml version="1.0"?>
<!-- Macros that put the YAML of `probdyn export` into a description. docs/commands.md shows their use. -->
<!-- Xacro turns a name such as 007 into a number, and the YAML then has the way back. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:macro name="calibrated_inertial" params="calibration link">
    <xacro:property name="body" value="${calibration['links'][link if link == str(link) else calibration.get('numeric_links', dict()).get(str(link), str(link))]}"/>
    <xacro:property name="moments" value="${body['inertia']}"/>
    <inertial>
      <origin xyz="${body['origin']['xyz']}" rpy="${body['origin']['rpy']}"/>
      <mass value="${body['mass']}"/>
      <inertia ixx="${moments['ixx']}" ixy="${moments['ixy']}" ixz="${moments['ixz']}"
               iyy="${moments['iyy']}" iyz="${moments['iyz']}" izz="${moments['izz']}"/>
    </inertial>
  </xacro:macro>

  <xacro:macro name="calibrated_dynamics" params="calibration joint">
    <xacro:property name="drive" value="${calibration['joints'][joint if joint == str(joint) else calibration.get('numeric_joints', dict()).get(str(joint), str(joint))]}"/>
    <dynamics damping="${drive['damping']}" friction="${drive['friction']}"/>
  </xacro:macro>
</robot>
