cmake_minimum_required(VERSION 3.22)
project(probdyn_controllers CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra)

find_package(controller_interface 4.44 REQUIRED)
foreach(package ament_cmake generate_parameter_library pluginlib std_msgs std_srvs)
  find_package(${package} REQUIRED)
endforeach()
add_subdirectory(core)

generate_parameter_library(parameters src/parameters.yaml)
add_library(probdyn_controllers SHARED src/hold_controller.cpp src/learned_effort_controller.cpp)
target_compile_features(probdyn_controllers PRIVATE cxx_std_17)
target_link_libraries(probdyn_controllers PRIVATE probdyn_core parameters controller_interface::controller_interface
                      pluginlib::pluginlib ${std_msgs_TARGETS} ${std_srvs_TARGETS})
pluginlib_export_plugin_description_file(controller_interface plugin.xml)

option(PROBDYN_TEST_ARM "Build the hardware that test_ros2_control.py needs" OFF)
if(PROBDYN_TEST_ARM)
  add_library(socket_arm SHARED test/socket_arm.cpp)
  target_link_libraries(socket_arm PRIVATE hardware_interface::hardware_interface pluginlib::pluginlib)
  pluginlib_export_plugin_description_file(hardware_interface test/plugin.xml)
  install(TARGETS socket_arm DESTINATION lib)
endif()

install(TARGETS probdyn_controllers DESTINATION lib)
install(DIRECTORY config launch DESTINATION share/probdyn_controllers)
ament_package()
