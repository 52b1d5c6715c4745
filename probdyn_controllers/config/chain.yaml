# joint_trajectory_controller in front of the learned torque. Give this file to chain.launch.py.
# The joints and gains are for urdf/seven_joint.urdf at 500 Hz or more: replace them with your arm's.

# Give this one the name that your MoveIt configuration looks for: scaled_joint_trajectory_controller on a UR
# under Jazzy, and fr3_arm_controller on a Franka. Unload the driver's controller of that name first.
/**/joint_trajectory_controller:
  ros__parameters:
    type: joint_trajectory_controller/JointTrajectoryController
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    command_joints:
      - learned_effort_controller/joint1
      - learned_effort_controller/joint2
      - learned_effort_controller/joint3
      - learned_effort_controller/joint4
      - learned_effort_controller/joint5
      - learned_effort_controller/joint6
      - learned_effort_controller/joint7
    command_interfaces: [position, velocity, acceleration]
    state_interfaces: [position, velocity]

    # It cannot see a fault of the controller behind it, so let it abort a goal that the arm does not follow.
    constraints:
      goal_time: 1.0
      joint1: {trajectory: 0.1, goal: 0.05}
      joint2: {trajectory: 0.1, goal: 0.05}
      joint3: {trajectory: 0.1, goal: 0.05}
      joint4: {trajectory: 0.1, goal: 0.05}
      joint5: {trajectory: 0.1, goal: 0.05}
      joint6: {trajectory: 0.1, goal: 0.05}
      joint7: {trajectory: 0.1, goal: 0.05}

/**/learned_effort_controller:
  ros__parameters:
    type: probdyn_controllers/LearnedEffortController
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    stiffness: [600.0, 1500.0, 270.0, 800.0, 120.0, 160.0, 80.0]
    damping: [8.0, 60.0, 2.5, 15.0, 1.0, 2.0, 0.9]

    # It takes over if this one gives up. If the hardware takes no position command, but holds the arm by
    # itself once effort is released, replace this line with `driver_holds: true`, also below.
    fallback_controllers: [hold_controller]

    # The reflex is on. To press on purpose, raise its force, in N. 0 is twice the weight of a usual load.
    reflex_force: 0.0
    reflex_reaction: hold

    # Set these as the estimator's profile in probdyn_ros has them, or gravity is compensated twice.
    driver_adds_gravity: false
    driver_coulomb_share: [0.0]
    driver_viscous_share: [0.0]

# For hand guiding: no stiffness, and nothing in front of it.
/**/floating_controller:
  ros__parameters:
    type: probdyn_controllers/LearnedEffortController
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    damping: [1.0, 1.0, 0.5, 0.5, 0.1, 0.1, 0.05]
    fallback_controllers: [hold_controller]
    driver_adds_gravity: false

# Brakes the arm through the driver's position control, and holds it.
/**/hold_controller:
  ros__parameters:
    type: probdyn_controllers/HoldController
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
