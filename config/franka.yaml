# Franka FR3 with franka_ros2. Written from the driver's source; not run on hardware.
# For another arm, replace fr3 by its prefix: fer, or panda in older descriptions.
# Launch with joint_states:=franka/joint_states. That topic is 1 kHz; joint_states is 30 Hz, but has the
# fingers. For both, remap the gripper node's joint_states to franka/joint_states.
# It also serves in Gazebo, where recent releases of franka_ros2 add gravity as the robot does.

/**/probdyn:
  ros__parameters:
    # The hand's fingers are not listed. In the same topic, they announce each grip and release.
    # To count a rail or a lift, add its joint.
    # A controller that does not command that joint then takes no model.
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    tool_link: fr3_link8
    effort_scale: 1.0  # link-side torque sensors

    # For ~/trajectory_with_effort. Keep these the same as the controller's, below.
    driver_adds_gravity: true
    driver_tool_link: fr3_link8
    driver_tool_mass: 0.0
    driver_tool_center: [0.0, 0.0, 0.0]

# The driver starts no forward_command_controller: add one with these joints and interface_name: effort.
/**/probdyn_controller:
  ros__parameters:
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    max_speed: 1.0
    max_effort_rate: [900.0, 900.0, 900.0, 900.0, 240.0, 240.0, 240.0]  # the robot allows 1000 N·m/s

    # The robot adds gravity, for itself, the end effector set in Desk and the load from set_load. Enter
    # their sum here, less whatever part of it the URDF holds, such as the hand.
    driver_adds_gravity: true
    driver_tool_link: fr3_link8
    driver_tool_mass: 0.0
    driver_tool_center: [0.0, 0.0, 0.0]

    # The robot also cancels its motors' friction. That acts before the torque sensors, so the estimator
    # never learns it, and there is none to leave out.
    driver_viscous_share: 0.0
    driver_coulomb_share: 0.0
