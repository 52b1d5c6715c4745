#include "probdyn/watchdog.hpp"

#include <algorithm>
#include <cmath>

namespace probdyn {
namespace {

// `control/watchdog.py` gives the reason for each.
constexpr double kUnansweredTravel = 0.01;
constexpr double kMismatchShare = 0.15;
constexpr double kOneState = 3;
constexpr double kSwingFloor = 0.1;
constexpr double kSwingGrowth = 1.1;
constexpr double kRebound = 2;
constexpr double kSwingTime = 0.3;
constexpr double kGrowingTime = 0.06;
constexpr double kBrakingTime = 1;
constexpr double kCalm = 0.3;

}  // namespace

Watchdog::Watchdog(const Joints& unit, const Joints& allowed, const Motion& arm) {
  for (Eigen::Index index = 0; index < unit.size(); ++index) {
    joints_[index] = {1 / unit[index], allowed[index], arm.position[index], arm.velocity[index],
                      arm.position[index]};
  }
}

Fault Watchdog::check(const Motion& arm, const Motion& goal, double seconds, bool held) {
  const auto count = static_cast<int>(arm.position.size());
  bool changed = false;
  for (int index = 0; index < count && !changed; ++index) {
    changed =
        arm.position[index] != joints_[index].position || arm.velocity[index] != joints_[index].velocity;
  }
  unrest_ = held ? unrest_ + seconds : 0;
  const double rate = 1 / seconds;
  Fault found;
  for (int index = 0; index < count; ++index) {
    Joint& joint = joints_[index];
    const double apart =
        (arm.position[index] - joint.position) * rate - (arm.velocity[index] + joint.velocity) / 2;
    const double most = kOneState * joint.allowed;
    joint.mismatch += kMismatchShare * (std::clamp(apart * joint.per_unit, -most, most) - joint.mismatch);
    joint.position = arm.position[index];
    joint.velocity = arm.velocity[index];
    joint.goal = changed ? goal.position[index] : joint.goal;
    const double error = (arm.velocity[index] - goal.velocity[index]) * joint.per_unit;
    const auto which = static_cast<std::int8_t>(index);
    if (std::abs(goal.position[index] - joint.goal) * joint.per_unit > kUnansweredTravel) {
      found = {Cause::states_repeat};
    } else if (std::abs(joint.mismatch) > joint.allowed) {
      found = {Cause::states_disagree, which};
    } else if (joint.swings_grow(error, seconds)) {
      found = {Cause::swings, which};
    } else if (unrest_ > kBrakingTime && std::abs(error) > kCalm) {
      found = {Cause::unrest, which};
    }
  }
  return found;
}

void Watchdog::allow_jump(const Joints& position) {
  for (Eigen::Index index = 0; index < position.size(); ++index) {
    joints_[index].goal = position[index];
  }
}

bool Watchdog::Joint::swings_grow(double error, double seconds) {
  swung += seconds;
  if (error * swing < 0) {
    growth = grown > 0 ? kSwingGrowth : kRebound;
    grown = std::abs(swing) > std::max(before, kSwingFloor) && swung < kSwingTime ? grown + swung : 0;
    before = std::abs(swing);
    swing = swung = 0;
    turned_at = velocity;
  }
  swing = std::abs(error) > std::abs(swing) ? error : swing;
  const bool is_own = std::copysign(per_unit, error) * (velocity - turned_at) > std::abs(error) / 2;
  return grown > 0 && grown + swung > kGrowingTime && swung < kSwingTime && is_own &&
         std::abs(error) > std::max(growth * before, kCalm);
}

}  // namespace probdyn
