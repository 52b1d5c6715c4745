<library path="probdyn_simulated_arm">
  <class name="probdyn_controllers/SimulatedArm" type="probdyn_controllers::SimulatedArm"
         base_class_type="hardware_interface::SystemInterface">
    <description>An arm with a snapshot's dynamics, to try the controllers on.</description>
  </class>
</library>
