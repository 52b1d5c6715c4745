<library path="socket_arm">
  <class name="probdyn_controllers/SocketArm" type="probdyn_controllers::SocketArm"
         base_class_type="hardware_interface::SystemInterface">
    <description>A simulated arm behind a socket, for this package's tests.</description>
  </class>
</library>
