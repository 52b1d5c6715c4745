# Stäubli TX40, with efforts given as motor torque through the gear ratios.
/**/probdyn:
  ros__parameters:
    joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6]
    # Its moves are fast enough to need four times the usual bandwidth.
    bandwidth: 20.0
    # The sixth motor turns with joints 5 and 6 together.
    transmission: [1.0, 0.0, 0.0, 0.0, 0.0, 0.0,
                   0.0, 1.0, 0.0, 0.0, 0.0, 0.0,
                   0.0, 0.0, 1.0, 0.0, 0.0, 0.0,
                   0.0, 0.0, 0.0, 1.0, 0.0, 0.0,
                   0.0, 0.0, 0.0, 0.0, 1.0, 0.0,
                   0.0, 0.0, 0.0, 0.0, 1.0, 1.0]
