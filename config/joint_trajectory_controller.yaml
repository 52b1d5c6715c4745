# For ros2_control's controller manager: joint_trajectory_controller commanding effort, so that it adds the
# `effort` of each point to its own feedback. It needs ros2_controllers 4.22 (Jazzy) or later.
# The joints and gains are for urdf/seven_joint.urdf at 1 kHz: replace them with your arm's.
# See docs/estimator-node.md. probdyn_controllers/config/chain.yaml is the better way.

/**/controller_manager:
  ros__parameters:
    update_rate: 1000
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    joint_trajectory_controller:
      type: joint_trajectory_controller/JointTrajectoryController

/**/joint_trajectory_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    command_interfaces: [effort]
    state_interfaces: [position, velocity]
    interpolation_method: splines

    # The torques are for the whole arm, on the trajectory's own timing: keep the speed scale at 1.
    allow_partial_joints_goal: false

    # After the last point the controller keeps that point's effort. A timeout would hold with an older one.
    cmd_timeout: 0.0

    # After a cancel it keeps the effort of an earlier goal, or none, so these must carry the difference.
    # ff_velocity_scale stays at zero, since the effort has the friction in it already.
    gains:
      joint1: {p: 600.0, d: 8.0, i: 0.0, ff_velocity_scale: 0.0}
      joint2: {p: 1500.0, d: 60.0, i: 0.0, ff_velocity_scale: 0.0}
      joint3: {p: 270.0, d: 2.5, i: 0.0, ff_velocity_scale: 0.0}
      joint4: {p: 800.0, d: 15.0, i: 0.0, ff_velocity_scale: 0.0}
      joint5: {p: 120.0, d: 1.0, i: 0.0, ff_velocity_scale: 0.0}
      joint6: {p: 160.0, d: 2.0, i: 0.0, ff_velocity_scale: 0.0}
      joint7: {p: 80.0, d: 0.9, i: 0.0, ff_velocity_scale: 0.0}
