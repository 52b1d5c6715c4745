#include "probdyn/dead_efforts.hpp"

namespace probdyn {
namespace {

constexpr double kMoment = 0.05;      // s
constexpr double kFirstUsual = 0.02;  // s
constexpr double kFarLonger = 25;
constexpr double kNewShare = 0.05;    // of the last stall in the usual one
constexpr double kSomeTravel = 2e-3;  // in joint units; more than a step of a coarse encoder
// As in the Python package's `signals/dead_effort.py`, no sensor is as coarse as these two together.
constexpr double kLongestStall = 0.5;  // s
constexpr double kLongTravel = 0.05;   // in joint units

}  // namespace

void DeadEfforts::start() {
  last_ = Joints::Constant(unit_.size(), kNothing);
  joints_.fill({kMoment, 0, kFirstUsual, 0});
}

int DeadEfforts::check(const Joints& effort, const Joints& position, double seconds) {
  int dead = -1;
  for (int index = static_cast<int>(effort.size()); index-- > 0;) {
    Joint& joint = joints_[index];
    const bool is_there = std::isfinite(effort[index]);
    joint.missing = is_there ? 0 : joint.missing + seconds;
    joint.stalled += seconds;
    if (is_there && effort[index] != last_[index]) {
      last_[index] = effort[index];
      joint = {0, 0, joint.usual + kNewShare * (joint.stalled - joint.usual), position[index]};
    } else if (effort[index] != 0 && (joint.stalled > kMoment || joint.missing > kMoment)) {
      const double travel = std::abs(position[index] - joint.position) / unit_[index];
      const bool is_unusual = joint.stalled > kFarLonger * joint.usual && travel > kSomeTravel;
      const bool is_impossible = joint.stalled > kLongestStall && travel > kLongTravel;
      dead = joint.missing > kMoment || is_unusual || is_impossible ? index : dead;
    }
  }
  return dead;
}

}  // namespace probdyn
