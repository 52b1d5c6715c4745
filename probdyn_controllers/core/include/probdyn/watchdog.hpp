// Does feedback still work? These are the checks of the Python package's `control/watchdog.py`.
#pragma once

#include <array>

#include "probdyn/fault.hpp"
#include "probdyn/rigid_bodies.hpp"

namespace probdyn {

/// Checks the states against each other and against the setpoint, from the moment it is made.
class Watchdog {
 public:
  /// `unit` is the arm's. `allowed` is the mismatch of velocities, in those units per second.
  Watchdog(const Joints& unit, const Joints& allowed, const Motion& arm);

  /// Take a state `seconds` after the last. `held` says that a fault has made the controller brake and hold.
  Fault check(const Motion& arm, const Motion& goal, double seconds, bool held);

  /// Note that the setpoint has jumped to where the arm is, which asks for no motion.
  void allow_jump(const Joints& position);

 private:
  struct Joint {
    double per_unit = 1, allowed = 0;
    double position = 0, velocity = 0;  // as last seen
    double goal = 0;                    // the setpoint when the states last changed
    double mismatch = 0;
    double swing = 0, before = 0;  // the peaks of the speed about the setpoint, in this swing and the last
    double swung = 0;              // s since this swing began
    double grown = 0;              // s for which the swings before it had been growing
    double growth = 0;             // over the last swing, from which this one is alarming
    double turned_at = 0;          // the joint's own velocity as this swing began

    bool swings_grow(double error, double seconds);
  };

  std::array<Joint, kMostJoints> joints_;
  double unrest_ = 0;
};

}  // namespace probdyn
