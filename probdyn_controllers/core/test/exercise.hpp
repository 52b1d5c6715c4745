// A motion that the test programs put a controller through.
#pragma once

#include <cmath>

#include "probdyn/controller.hpp"
#include "probdyn/force_sensor.hpp"

namespace probdyn {

inline constexpr double kPeriod = 0.001;

/// Return the state of a slow sway about the middle of the arm's range.
inline Motion sway(const Arm& arm, double time) {
  const Joints middle = (arm.lower.max(-1) + arm.upper.min(1)) / 2;
  const Joints size = 0.2 * arm.unit;
  return {middle + size * std::sin(time), size * std::cos(time), -size * std::sin(time)};
}

/// Return what the hardware reports in a motion, with efforts that change.
inline State reported(const Motion& motion) { return {motion.position, motion.velocity, motion.velocity}; }

/// Return the states of that sway, a period apart, with the efforts of the snapshot's model.
inline std::vector<State> untouched(const Snapshot& snapshot, int count) {
  Evaluator evaluator(snapshot.arm);
  Presliding memory = evaluator.presliding();
  evaluator.start(memory, snapshot.arm.unit);
  std::vector<State> states;
  for (int step = 0; step < count; ++step) {
    const Motion now = sway(snapshot.arm, step * kPeriod);
    evaluator.place(now.position);
    const Joints& torque =
        evaluator.torque(snapshot.parameters, memory, now.velocity, now.acceleration).whole;
    states.push_back({now.position, now.velocity, torque / snapshot.parameters.status.effort_scale});
  }
  return states;
}

/// Return settings under which every part of `update` runs.
inline Settings busy_settings() {
  Settings settings;
  settings.stiffness = {50};
  settings.damping = {1};
  settings.max_effort = {1000};
  settings.driver_adds_gravity = true;
  settings.driver_coulomb_share = settings.driver_viscous_share = {0.5};
  return settings;
}

}  // namespace probdyn
