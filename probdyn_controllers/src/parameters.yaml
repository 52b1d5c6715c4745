# A list of numbers has one value, or one for each of `joints`.
probdyn_controllers:
  joints:
    type: string_array
    read_only: true
    description: >-
      The joints to command, in any order. They must be the model's.
    validation:
      not_empty<>: null
      unique<>: null
  fallback_controllers:
    type: string_array
    default_value: []
    read_only: true
    description: >-
      What the controller manager starts if this controller gives up. Needed unless `driver_holds`.
  driver_holds:
    type: bool
    default_value: false
    read_only: true
    description: >-
      The driver stops and holds the arm by itself once the effort interface is released.
  snapshot:
    type: string
    default_value: ""
    read_only: true
    description: >-
      A file from `probdyn export --format snapshot` to start from. Empty: wait for the topic.
  snapshot_topic:
    type: string
    default_value: probdyn/snapshot
    read_only: true
    description: >-
      The estimator's snapshots. Empty: the file alone is used.
  has_velocity:
    type: bool
    default_value: true
    read_only: true
    description: >-
      Use the hardware's velocity, if it has one. Otherwise the position's differences stand in.
  command_position:
    type: bool
    default_value: false
    read_only: true
    description: >-
      Command the reference's position beside the effort, as KUKA's driver needs.
  stiffness:
    type: double_array
    default_value: [0.0]
    read_only: true
    description: >-
      Proportional gains, in N·m/rad. With none, and no reference, the arm floats.
    validation:
      lower_element_bounds<>: 0.0
  damping:
    type: double_array
    default_value: [0.0]
    read_only: true
    description: >-
      Derivative gains, in N·m·s/rad.
    validation:
      lower_element_bounds<>: 0.0
  max_effort:
    type: double_array
    default_value: []
    read_only: true
    description: >-
      The largest torque in N·m, if below the URDF's limit. Needed where the URDF has none.
    validation:
      lower_element_bounds<>: 0.0
  max_effort_rate:
    type: double_array
    default_value: []
    read_only: true
    description: >-
      The fastest change of a command, in N·m/s. Empty: the largest torque in 0.05 s.
    validation:
      lower_element_bounds<>: 0.0
  max_departure:
    type: double_array
    default_value: []
    read_only: true
    description: >-
      How far the feedforward may be from the URDF's, in N·m. Empty: 0.3 of the largest torque.
    validation:
      lower_element_bounds<>: 0.0
  max_speed:
    type: double_array
    default_value: []
    read_only: true
    description: >-
      A reference that is a tenth faster, or an arm that is a fifth faster, trips a fault. Empty: the URDF's
      limit, or else 3 rad/s or 1 m/s.
    validation:
      lower_element_bounds<>: 0.0
  max_tracking_error:
    type: double_array
    default_value: [0.3]
    read_only: true
    description: >-
      A larger error, in rad, trips a fault.
    validation:
      lower_element_bounds<>: 0.0
  max_reference_distance:
    type: double_array
    default_value: [0.1]
    read_only: true
    description: >-
      A reference that jumps further, in rad, trips a fault.
    validation:
      lower_element_bounds<>: 0.0
  max_velocity_mismatch:
    type: double_array
    default_value: [0.5]
    read_only: true
    description: >-
      If the reported velocity and the change of position differ by more, in rad/s, the controller hands
      over. A prismatic joint gets a quarter of it, in m/s.
    validation:
      lower_element_bounds<>: 0.0
  reflex_force:
    type: double
    default_value: 0.0
    description: >-
      A larger force on the tool, in N, trips the reflex. 0: twice the weight of a usual load for this arm. It can
      change while running.
    validation:
      bounds<>: [0.0, 1000000.0]
  reflex_torque:
    type: double_array
    default_value: [0.0]
    description: >-
      So does a larger external torque, in N·m. 0: that force, at the joint's longest lever. It can change while
      running.
  reflex_reaction:
    type: string
    default_value: hold
    description: >-
      `hold` stops pushing and holds softly, `float` then floats, and `back_off` moves away from the force. It can
      change while running.
    validation:
      one_of<>: [[hold, float, back_off]]
  model_ramp:
    type: double
    default_value: 0.5
    read_only: true
    description: >-
      The time in s over which a new snapshot takes effect.
    validation:
      bounds<>: [0.05, 60.0]
  state_timeout:
    type: double
    default_value: 0.05
    read_only: true
    description: >-
      After this many seconds without a believable state, the controller hands over.
    validation:
      bounds<>: [0.001, 5.0]
  reference_lead:
    type: double
    default_value: 1.0
    read_only: true
    description: >-
      By how many cycles the reference is ahead of the measured state. joint_trajectory_controller gives the
      point at which the arm should be when the cycle ends. Feedback compares with that much earlier.
    validation:
      bounds<>: [0.0, 2.0]
  reference_timeout:
    type: double
    default_value: 0.05
    read_only: true
    description: >-
      After this many seconds without a new reference, there is none.
    validation:
      bounds<>: [0.001, 5.0]
  driver_adds_gravity:
    type: bool
    default_value: false
    read_only: true
    description: >-
      The driver adds the gravity torque of its own model.
  driver_coulomb_share:
    type: double_array
    default_value: [0.0]
    read_only: true
    description: >-
      The share of Coulomb friction that the driver adds.
    validation:
      element_bounds<>: [0.0, 1.0]
  driver_viscous_share:
    type: double_array
    default_value: [0.0]
    read_only: true
    description: >-
      The share of viscous friction that the driver adds.
    validation:
      element_bounds<>: [0.0, 1.0]
  driver_tool_mass:
    type: double
    default_value: 0.0
    description: >-
      The load that the driver has been told of, in kg, beyond what its model holds. It can change while
      running.
    validation:
      bounds<>: [0.0, 10000.0]
  driver_tool_center:
    type: double_array
    default_value: [0.0, 0.0, 0.0]
    description: >-
      That load's centre of mass, in m. It can change while running.
    validation:
      fixed_size<>: 3
  driver_tool_link:
    type: string
    default_value: ""
    description: >-
      The link in whose frame that centre is given. It can change while running.
