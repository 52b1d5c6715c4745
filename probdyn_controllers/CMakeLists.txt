cmake_minimum_required(VERSION 3.22)
project(probdyn_controllers CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra)

find_package(controller_interface 4.44 REQUIRED)
foreach(package ament_cmake controller_manager_msgs generate_parameter_library geometry_msgs hardware_interface pluginlib
        realtime_tools std_msgs std_srvs urdf)
  find_package(${package} REQUIRED)
endforeach()
add_subdirectory(core)
set(CMAKE_CXX_STANDARD 17)
set(common probdyn_core pluginlib::pluginlib realtime_tools::realtime_tools ${geometry_msgs_TARGETS})

generate_parameter_library(parameters src/parameters.yaml)
generate_parameter_library(sensor_parameters src/sensor_parameters.yaml)
add_library(probdyn_controllers SHARED src/hold_controller.cpp src/learned_effort_controller.cpp
            src/learned_force_torque_sensor.cpp)
target_link_libraries(probdyn_controllers PRIVATE ${common} parameters sensor_parameters urdf::urdf
                      controller_interface::controller_interface ${controller_manager_msgs_TARGETS}
                      ${std_msgs_TARGETS} ${std_srvs_TARGETS})
pluginlib_export_plugin_description_file(controller_interface plugin.xml)

add_library(probdyn_simulated_arm SHARED src/simulated_arm.cpp)
target_link_libraries(probdyn_simulated_arm PRIVATE ${common} hardware_interface::hardware_interface)
pluginlib_export_plugin_description_file(hardware_interface hardware.xml)

option(PROBDYN_TEST_ARM "Build the hardware that the tests in the controller manager need" OFF)
if(PROBDYN_TEST_ARM)
  add_library(socket_arm SHARED test/socket_arm.cpp)
  target_link_libraries(socket_arm PRIVATE hardware_interface::hardware_interface pluginlib::pluginlib)
  pluginlib_export_plugin_description_file(hardware_interface test/plugin.xml)
  install(TARGETS socket_arm DESTINATION lib)
endif()

install(TARGETS probdyn_controllers probdyn_simulated_arm DESTINATION lib)
install(DIRECTORY config launch DESTINATION share/probdyn_controllers)
ament_package()
