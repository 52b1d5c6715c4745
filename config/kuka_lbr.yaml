# KUKA LBR iiwa or Med with lbr_fri_ros2_stack. Written from the driver's source; not run on hardware.
# Launch with namespace:=lbr. For another robot_name, use it there and in place of lbr below.

/**/probdyn:
  ros__parameters:
    # A gripper's joints are not listed. In the same topic, they announce each grip and release.
    # To count a rail or a lift, add its joint.
    # A controller that does not command that joint then takes no model.
    joints: [lbr_A1, lbr_A2, lbr_A3, lbr_A4, lbr_A5, lbr_A6, lbr_A7]
    tool_link: lbr_link_ee

    # The effort is the measured torque, at 100 Hz by default. One user reports the opposite sign with
    # FRI 1.11. If /diagnostics suspects the sign, write -1.0.
    # The driver low-passes it, by measured_torque_tau. The estimator learns that lag up to 0.2 s, but
    # feels contacts later by as much. With the driver's open_loop on, the positions are the commanded
    # ones, and hide how the arm gives way: turn it off.
    effort_scale: 1.0

    # For ~/trajectory_with_effort. Keep these the same as the controller's, below.
    driver_adds_gravity: true
    driver_tool_link: lbr_link_ee
    driver_tool_mass: 0.0
    driver_tool_center: [0.0, 0.0, 0.0]

# Torque needs client_command_mode: torque and update_rate: 500 in the driver. It is laid over the cabinet's
# joint impedance control, which also needs a position command in every cycle. The real-time controller
# sends both, with command_position: true. This node sends torque only, so something of yours must then
# command the position, for instance from ~/setpoint. The URDF's blanket damping of 10 is never fed forward.
/**/probdyn_controller:
  ros__parameters:
    joints: [lbr_A1, lbr_A2, lbr_A3, lbr_A4, lbr_A5, lbr_A6, lbr_A7]
    max_speed: 1.0

    # The cabinet adds gravity, for the arm and the tool of its load data. Enter that tool here, less
    # whatever part of it the URDF holds.
    driver_adds_gravity: true
    driver_tool_link: lbr_link_ee
    driver_tool_mass: 0.0
    driver_tool_center: [0.0, 0.0, 0.0]
