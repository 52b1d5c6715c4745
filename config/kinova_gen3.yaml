# Kinova Gen3 with ros2_kortex. Written from the driver's source; not run on hardware.
# For the six-joint arm, remove joint_7. The continuous joints, which wrap at ±π, need no setting.

/**/probdyn:
  ros__parameters:
    # A Robotiq's joints are not listed. In the same topic, they announce each grip and release.
    # To count a rail or a lift, add its joint.
    # A controller that does not command that joint then takes no model.
    joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6, joint_7]
    tool_link: end_effector_link

    # The driver passes on the actuators' torque readings, which users report to be of the opposite sign.
    # If /diagnostics suspects the sign, write 1.0.
    effort_scale: -1.0

# ros2_kortex takes no effort commands. This section is for a simulation, or for a driver of your own that
# takes the whole torque, gravity included.
/**/probdyn_controller:
  ros__parameters:
    joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6, joint_7]
    max_speed: 0.8
    driver_adds_gravity: false
