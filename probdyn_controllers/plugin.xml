<library path="probdyn_controllers">
  <class name="probdyn_controllers/LearnedEffortController"
         type="probdyn_controllers::LearnedEffortController"
         base_class_type="controller_interface::ChainableControllerInterface">
    <description>Commands feedback plus an arm's learned torque, behind joint_trajectory_controller.</description>
  </class>
  <class name="probdyn_controllers/LearnedForceTorqueSensor"
         type="probdyn_controllers::LearnedForceTorqueSensor"
         base_class_type="controller_interface::ChainableControllerInterface">
    <description>Exports the wrench at an arm's tool, from its joint efforts and its learned dynamics.</description>
  </class>
  <class name="probdyn_controllers/HoldController"
         type="probdyn_controllers::HoldController"
         base_class_type="controller_interface::ControllerInterface">
    <description>Brakes an arm through its position interface and holds it, as a fallback.</description>
  </class>
</library>
