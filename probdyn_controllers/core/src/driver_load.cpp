#include "probdyn/driver_load.hpp"

namespace probdyn {
namespace {

constexpr double kSmoothing = 0.02;  // s
constexpr double kNearly = 0.1;      // of the load
constexpr double kPushing = 0.02;    // of the effort limit; friction and the sensors' errors stay below it
constexpr double kPushedFar = 0.01;  // in joint units

}  // namespace

DriverLoad::DriverLoad(const Arm& arm, const Limits& limits) : unit_(arm.unit), limit_(limits.effort) {
  start();
}

void DriverLoad::start() {
  surplus_ = carried_ = unexplained_ = pushed_ = effort_ = Joints::Zero(unit_.size());
  expected_ = Joints::Constant(unit_.size(), kNothing);
}

Joints DriverLoad::observe(const Joints& effort, const Joints& expected, const Status& status,
                           double seconds) {
  const Joints measured = (effort.isFinite() && effort != 0).select(effort * status.effort_scale, kNothing);
  // A sensor that lags still shows what the last controller did.
  expected_ = expected_.isFinite().select(expected_, measured);
  expected_ += (expected - expected_) * (seconds / (seconds + status.effort_lag));
  Joints found = measured - expected_;
  const auto live = found.isFinite() && effort != effort_;
  surplus_ += live.select(clip(found, limit_) - surplus_, 0) * (seconds / (seconds + kSmoothing));
  unexplained_ = surplus_ - carried_;
  effort_ = effort;
  return found;
}

Joints DriverLoad::carried(const Joints& load) {
  const Joints weighted = load / limit_.square();
  const double found = (surplus_ * weighted).sum() / (load * weighted).sum();
  const double share = found > 1 - kNearly ? 1 : found;
  carried_ = load * (share > kNearly ? share : 0);
  return carried_;
}

Fault DriverLoad::check(const Joints& velocity, double seconds) {
  const Joints along = velocity * unexplained_.sign() * seconds / unit_;
  pushed_ = (unexplained_.abs() > kPushing * limit_).select((pushed_ + along).max(0), 0);
  return blame(Cause::driver_pushes, pushed_ > kPushedFar);
}

}  // namespace probdyn
