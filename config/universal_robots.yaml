# Universal Robots with ur_robot_driver. Written from the driver's documentation; not run on hardware.
# Copy this file, set `effort_scale`, and put the driver's tf_prefix, if any, before the joint and link names.

/**/probdyn:
  ros__parameters:
    # A gripper's joints are not listed. In the same topic, they announce each grip and release.
    # To count a rail or a lift, add its joint, and a value to each list below.
    # A controller that does not command that joint then takes no model.
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
    tool_link: tool0

    # The driver reports motor currents or torques, and its messages do not say which. The node does not
    # start until you replace the text below.
    # - Torques, with use_currents_as_efforts:=false on PolyScope 5.23, 10.11 or later, which is the newest
    #   drivers' default: write 1.0, and set effort_without_gravity to true. The robot takes out the weight of
    #   the arm and of the payload that it knows, so leave driver_tool_mass at zero, here and below.
    # - Currents, with use_currents_as_efforts:=true, or a driver without that argument: write your arm's
    #   six factors from A to N·m. They differ from one model to the next.
    effort_without_gravity: false
    effort_scale: "SET THIS: 1.0 if the driver reports torques, or six factors in N·m/A if it reports currents"

    # For ~/trajectory_with_effort. Keep these the same as the controller's, below.
    driver_adds_gravity: true
    driver_tool_link: tool0
    driver_tool_mass: 0.0
    driver_tool_center: [0.0, 0.0, 0.0]
    driver_viscous_share: [0.9, 0.9, 0.8, 0.9, 0.9, 0.9]
    driver_coulomb_share: [0.8, 0.8, 0.7, 0.8, 0.8, 0.8]

# Torque commands need PolyScope 5.25.1, 10.12.1 or later, so there are none on a CB3.
/**/probdyn_controller:
  ros__parameters:
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
    command_topic: forward_effort_controller/commands
    max_speed: 1.0

    # The robot adds gravity, for itself and for the payload in its installation. Enter that payload here,
    # less whatever part of it the URDF holds.
    driver_adds_gravity: true
    driver_tool_link: tool0
    driver_tool_mass: 0.0
    driver_tool_center: [0.0, 0.0, 0.0]

    # It also adds these shares of friction, unless friction_model_controller has been given others.
    driver_viscous_share: [0.9, 0.9, 0.8, 0.9, 0.9, 0.9]
    driver_coulomb_share: [0.8, 0.8, 0.7, 0.8, 0.8, 0.8]
