<library path="probdyn_controllers">
  <class name="probdyn_controllers/LearnedEffortController"
         type="probdyn_controllers::LearnedEffortController"
         base_class_type="controller_interface::ChainableControllerInterface">
    <description>Commands feedback plus an arm's learned torque, behind joint_trajectory_controller.</description>
  </class>
</library>
