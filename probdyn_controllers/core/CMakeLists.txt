# The controller without ROS. The plugin includes this folder, and `make test-realtime` builds it by itself.
cmake_minimum_required(VERSION 3.22)
project(probdyn_core CXX)

option(PROBDYN_TESTS "Build what the tests and the benchmark run, with warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)  # unoptimised, Eigen is a hundred times slower
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(pinocchio REQUIRED)
find_package(nlohmann_json REQUIRED)

# Only templates of Pinocchio are used, so its parsers and their libraries are not linked.
function(add_core name)
  add_library(${name} STATIC src/controller.cpp src/dead_efforts.cpp src/driver_load.cpp src/evaluator.cpp
              src/fault.cpp src/force_sensor.cpp src/lateness.cpp src/observer.cpp src/reference.cpp
              src/reflex.cpp src/rigid_bodies.cpp src/settings.cpp src/snapshot.cpp src/watchdog.cpp
              src/wrench.cpp)
  target_include_directories(${name} PUBLIC include)
  target_link_libraries(${name} PUBLIC Eigen3::Eigen PRIVATE pinocchio::pinocchio_headers
                        nlohmann_json::nlohmann_json)
endfunction()

if(PROBDYN_TESTS)
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)
endif()
add_core(probdyn_core)

if(PROBDYN_TESTS)
  add_library(bridge SHARED test/bridge.cpp)
  target_link_libraries(bridge probdyn_core nlohmann_json::nlohmann_json)
  add_executable(count_allocations test/count_allocations.cpp)
  target_link_libraries(count_allocations probdyn_core)
  add_executable(benchmark EXCLUDE_FROM_ALL test/benchmark.cpp)
  target_link_libraries(benchmark probdyn_core pinocchio::pinocchio_headers)

  add_core(sanitized_core)
  set_target_properties(sanitized_core PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # or it would be linted twice
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(sanitized_core PUBLIC ${sanitizers} -O0 -UNDEBUG)
  target_link_options(sanitized_core PUBLIC ${sanitizers})
  add_executable(try_snapshots test/try_snapshots.cpp)
  target_link_libraries(try_snapshots sanitized_core)
endif()
