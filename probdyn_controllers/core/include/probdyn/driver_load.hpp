// What the arm's driver adds for a load, as the measured effort shows it.
#pragma once

#include "probdyn/fault.hpp"
#include "probdyn/settings.hpp"

namespace probdyn {

/// A driver that adds gravity may have been told of the load too, which would then be carried twice.
///
/// The Python package's `control/driver_load.py` does the same, and gives the reasons.
class DriverLoad {
 public:
  DriverLoad(const Arm& arm, const Limits& limits);

  /// Forget what was seen.
  void start();

  /// Take the efforts in the driver's units, `seconds` after the drives were to give the torque `expected`.
  ///
  /// Return by how much they exceed it, or NaN where they tell nothing.
  Joints observe(const Joints& effort, const Joints& expected, const Status& status, double seconds);

  /// Return the part of a load's gravity torque that the driver adds.
  Joints carried(const Joints& load);

  /// Return a fault once what else the driver adds has pushed a floating arm some way.
  Fault check(const Joints& velocity, double seconds);

 private:
  Joints unit_, limit_;
  Joints effort_;    // as last seen
  Joints expected_;  // through the sensor's lag
  Joints surplus_, carried_, unexplained_;
  Joints pushed_;  // the travel under the unexplained torque
};

}  // namespace probdyn
