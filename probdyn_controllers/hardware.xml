<library path="probdyn_simulated_arm">
  <class name="probdyn_controllers/SimulatedArm" type="probdyn_controllers::SimulatedArm"
         base_class_type="hardware_interface::SystemInterface">
    <description>A position-controlled arm with a snapshot's dynamics, to try the force sensor on.</description>
  </class>
</library>
