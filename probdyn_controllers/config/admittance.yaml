# Hand guiding and pressing, for a position-controlled arm. Give this file to admittance.launch.py, which adds the
# snapshot, and that snapshot's joints and frames. None of this is a safety function.

/**/force_sensor:
  ros__parameters:
    type: probdyn_controllers/LearnedForceTorqueSensor

# The arm follows a hand, and stays where it is let go. Its speed is the force over mass × joint_damping, which is
# 0.1 m/s for 20 N. If it shakes against a stiff hand, raise the mass.
/**/guiding_controller:
  ros__parameters:
    type: admittance_controller/AdmittanceController
    command_interfaces: [position]
    state_interfaces: [position]
    kinematics: {plugin_name: kinematics_interface_kdl/KinematicsInterfaceKDL, plugin_package: kinematics_interface}
    ft_sensor: {filter_coefficient: 0.5}
    admittance:
      selected_axes: [true, true, true, false, false, false]  # with the last three, a hand can turn the tool too
      mass: [10.0, 10.0, 10.0, 0.3, 0.3, 0.3]
      stiffness: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
      damping_ratio: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
      joint_damping: 20.0

# The tool moves along its own z until it presses with the force on ~/wrench_reference, at 2 cm/s for 20 N.
# If it bounces on a hard surface, raise the mass.
/**/pressing_controller:
  ros__parameters:
    type: admittance_controller/AdmittanceController
    command_interfaces: [position]
    state_interfaces: [position]
    kinematics: {plugin_name: kinematics_interface_kdl/KinematicsInterfaceKDL, plugin_package: kinematics_interface}
    ft_sensor: {filter_coefficient: 0.5}
    admittance:
      selected_axes: [false, false, true, false, false, false]
      mass: [20.0, 20.0, 20.0, 0.3, 0.3, 0.3]
      stiffness: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
      damping_ratio: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
      joint_damping: 50.0
