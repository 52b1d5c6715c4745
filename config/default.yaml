# Every setting of the estimator and the controller, at its default. Copy this file, and uncomment what
# you change. It serves `ros2 launch ... config:=FILE` and `probdyn ... --config FILE` alike.
# Written by `make docs` from probdyn_ros/settings/.

/**/probdyn:
  ros__parameters:
    ## Which arm this is, such as its serial number. It is only recorded and shown.
    # arm_name: ''

    ## The model's joints; the URDF's others are held at zero. Empty: those in both the URDF and the data,
    ## without a gripper's.
    # joints: []

    ## Overrules the roles that are found, each entry as `joint=role`, where `*` matches any text. The roles
    ## are learned, moving, gripper, fixed.
    # joint_roles: []

    ## Renames recorded joints, each entry as `recorded=urdf`. One `*` on both sides matches any text.
    # joint_map: []

    ## Renames the columns of a table in the same way, as in `t=time [ms]` or `cur_*=*.effort`. The node does
    ## not use it.
    # columns: []

    ## Gravity in the frame of the URDF's root link. (m/s²; -100 to 100)
    # gravity: [0.0, 0.0, -9.81]

    ## Turns reported effort into torque: one value, or one per joint. Negative flips the sign. (N·m per unit)
    # effort_scale: [1.0]

    ## The driver takes gravity out of the efforts, as UR's does for torques. The URDF's is put back.
    # effort_without_gravity: false

    ## Turns reported position and velocity into rad or m: one value, or one per joint. (rad per unit)
    # position_scale: [1.0]

    ## For coupled motors, the n × n matrix T, row by row, with motor speed = T · joint speed. Leave the gear
    ## ratios out, so that the diagonal is 1. Empty: one motor per joint.
    # transmission: []

    ## The frame of the wrench and the payload: any link that is fixed to a tool. Empty: the last link of the
    ## longest arm, before any gripper.
    # tool_link: ''

    ## Motion and torque are learned up to this frequency. (Hz; 0.5 to 100)
    # bandwidth: 5.0

    ## The most that the smoother looks ahead, and so the delay of a prediction. (s; 0.005 to 1)
    # smoother_lag: 0.1

    ## How sensitive contact detection is: the chance that noise alone looks like a contact at one moment. A
    ## larger value feels lighter touches. (1e-12 to 0.1)
    # false_alarm_rate: 1.0e-06

    ## A larger force on a tool is always reported as a contact, and a smaller one is allowed. 0: report all
    ## that is felt. (N; 0 to 1e+06)
    # contact_force: 0.0

    ## The same for the external torque at a joint: one value, or one per joint. (N·m; 0 to 1e+06)
    # contact_torque: [0.0]

    ## A run may start with a torque that no force on a tool explains. After this much motion, it may be
    ## learned as a changed arm, however large it is. 0: never. (s; 0 to 86400)
    # contact_timeout: 30.0

    ## How much friction may drift in one minute, as a share of its size. 0: not at all. (0 to 1)
    # friction_drift: 0.03

    ## Warn when a joint's friction is surely this share above what was first learned. (0.01 to 100)
    # friction_warning: 0.2

    ## Path of the URDF or xacro. Empty: `robot_description`.
    # urdf: ''

    ## For a xacro file in `urdf`, each as `name:=value`.
    # xacro_arguments: []

    ## The URDF's text. Empty: the topic `robot_description`.
    # robot_description: ''

    ## A second `JointState` topic that carries the efforts. Empty: they are in `joint_states`.
    # effort_topic: ''

    ## Path of the model file: loaded at the start if it exists, and saved to. Empty: nothing is kept.
    # model: ''

    ## Time between saves; the node also saves as it ends. 0: save only when `~/save` is called. (s; 0 to
    ## 1e+06)
    save_period: 60.0

    ## Time between the dated copies that are kept beside the model file. (s; 0 to 1e+09)
    # history_period: 86400.0

    ## How many dated copies are kept. The first always is. (2 to 10000)
    # history_size: 30

    ## Learn from the start. `~/set_learning` changes it while running.
    # learning: true

    ## How often `~/feedforward` goes out along a whole trajectory. (Hz; 1 to 1000)
    # feedforward_rate: 100.0

    ## The driver adds the gravity torque of its own model.
    # driver_adds_gravity: false

    ## Path of a URDF with the driver's own masses. Empty: the arm's URDF.
    # driver_urdf: ''

    ## The tool or load configured in the driver, beyond what that URDF holds. The three `driver_tool_`
    ## settings can be changed while running. (kg; 0 to 10000)
    # driver_tool_mass: 0.0

    ## The link in whose frame `driver_tool_center` is given.
    # driver_tool_link: ''

    ## That tool's centre of mass. (m)
    # driver_tool_center: [0.0, 0.0, 0.0]

    ## The share of Coulomb friction that the driver adds: one value, or one per joint. (0 to 1)
    # driver_coulomb_share: [0.0]

    ## The share of viscous friction that the driver adds: one value, or one per joint. (0 to 1)
    # driver_viscous_share: [0.0]

/**/probdyn_controller:
  ros__parameters:
    ## The joints to command, in the order of the `joints` of `forward_command_controller`.
    # joints: []

    ## Gravity in the frame of the URDF's root link, as for the estimator. (m/s²)
    # gravity: [0.0, 0.0, -9.81]

    ## PD plus feedforward, or computed torque. (pd, computed_torque)
    law: pd

    ## The estimator's, the URDF's, or the URDF's gravity alone. It can be changed while running. (learned,
    ## urdf, gravity)
    # feedforward: learned

    ## What the default gains aim for, where the loop rate allows it. (rad/s; 0.1 to 1000)
    # natural_frequency: 20.0

    ## The least inertia that the motors add at the joints; it allows higher gains. (kg·m²; at least 0)
    # rotor_inertia: [0.0]

    ## Proportional gains. Empty: from the inertia and the loop rate. (N·m/rad; at least 0)
    # stiffness: []

    ## Derivative gains. Empty: from the inertia and the loop rate. (N·m·s/rad; at least 0)
    # damping: []

    ## Stiffness rises by up to this factor where the model is unsure. 1: fixed gains. (1 to 10)
    # max_stiffening: 1.0

    ## The largest torque, if below the URDF's limit. Needed where the URDF has none. (N·m; at least 1e-09)
    # max_effort: []

    ## The fastest change of a command. Empty: the largest torque in 0.05 s. (N·m/s; at least 1e-09)
    # max_effort_rate: []

    ## How far the feedforward may be from the URDF's. Empty: 0.3 of the largest torque. (N·m; at least 0)
    # max_departure: []

    ## A faster reference is refused, and an arm that is a fifth faster trips a fault. Empty: the URDF's
    ## limit, or else 3 rad/s or 1 m/s. (rad/s; at least 1e-09)
    # max_speed: []

    ## A larger error trips a fault. (rad; at least 1e-09)
    # max_tracking_error: [0.3]

    ## If the reported velocity and the change of position differ by more, commanding stops. A prismatic joint
    ## gets a quarter of it, in m/s. (rad/s; at least 1e-09)
    # max_velocity_mismatch: [0.5]

    ## A reference that starts further from the arm is refused. (rad; at least 1e-09)
    # max_reference_distance: [0.1]

    ## A larger force on the arm trips the reflex. 0: twice the weight of a usual load for this arm. The three
    ## `reflex_` settings can be changed while running. (N; at least 0)
    # reflex_force: 0.0

    ## So does a larger external torque. 0: that force, at the joint's longest lever. (N·m; at least 0)
    # reflex_torque: [0.0]

    ## Stop pushing and hold softly, float, or back off. (hold, float, back_off)
    # reflex_reaction: hold

    ## The time over which a new model takes effect. (s; 0.05 to 60)
    # model_ramp: 0.5

    ## Joint states are stale after this long. (s; 0.001 to 5)
    # state_timeout: 0.05

    ## The feedforward, or a streamed reference, is stale after this long. (s; 0.03 to 5)
    # feedforward_timeout: 0.2

    ## Path of the URDF or xacro. Empty: `robot_description`.
    # urdf: ''

    ## For a xacro file in `urdf`, each as `name:=value`.
    # xacro_arguments: []

    ## The URDF's text. Empty: the topic `robot_description`.
    # robot_description: ''

    ## The estimator node's name, under which its topics are.
    # estimator: probdyn

    ## Where the commands go.
    # command_topic: forward_command_controller/commands

    ## For simulators that wait for each command: wait for the estimator too. Never on hardware.
    # lock_step: false

    ## The driver adds the gravity torque of its own model.
    # driver_adds_gravity: false

    ## Path of a URDF with the driver's own masses. Empty: the arm's URDF.
    # driver_urdf: ''

    ## The tool or load configured in the driver, beyond what that URDF holds. The three `driver_tool_`
    ## settings can be changed while running. (kg; 0 to 10000)
    # driver_tool_mass: 0.0

    ## The link in whose frame `driver_tool_center` is given.
    # driver_tool_link: ''

    ## That tool's centre of mass. (m)
    # driver_tool_center: [0.0, 0.0, 0.0]

    ## The share of Coulomb friction that the driver adds: one value, or one per joint. (0 to 1)
    # driver_coulomb_share: [0.0]

    ## The share of viscous friction that the driver adds: one value, or one per joint. (0 to 1)
    # driver_viscous_share: [0.0]

    ## The driver, or a timeout downstream, stops and holds the arm when commands stop. Outside a simulation,
    ## `~/enable` is refused without it.
    # driver_holds: false
