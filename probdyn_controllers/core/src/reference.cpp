#include "probdyn/reference.hpp"

#include <algorithm>
#include <cmath>

namespace probdyn {
namespace {

constexpr double kUnscaled = 0.99;     // a larger scale is the rounding of one
constexpr double kLargestRamp = 0.05;  // of the scale in one step; more is a jump, which the setpoint joins
constexpr double kRateTime = 0.01;     // s over which the scale's rate is smoothed
constexpr double kCreeping = 0.02;     // of the speed limit; from here feedback stops the arm in a few mrad
constexpr double kOnTheLine = 1e-9;    // rad

}  // namespace

void Reference::restart(const Joints& position) {
  given_ = meant_ = at_rest(position);
  repeatable_ = false;
  age_ = 2 * timeout_;
  scale_ = last_scale_ = 1;
}

Reference::News Reference::take(const Motion& point, const Joints& step) {
  if (repeatable_ && (point.position == given_.position).all() && (point.velocity == given_.velocity).all()) {
    return News::none;
  }
  const News news = stops_dead(point, step) ? News::stops_dead : News::goes_on;
  const bool moving = (point.velocity != 0).any();
  if (moving && (given_.velocity != 0).any() && !is_old()) {
    measure_scale(point, step);
  } else {
    scale_rate_ = 0;
  }
  meant_ = at_rest(meant_.position + step);
  if (moving) {
    meant_.velocity = scale_ * point.velocity;
    meant_.acceleration = scale_ * scale_ * point.acceleration + scale_rate_ * point.velocity;
  }
  given_ = point;
  repeatable_ = true;
  age_ = 0;
  return news;
}

// A line between two points without velocities also ends abruptly. But it ends on the line, at the goal.
bool Reference::stops_dead(const Motion& point, const Joints& step) const {
  const Joints& velocity = meant_.velocity;
  const Joints left = velocity.abs() - 2 * age_ * meant_.acceleration.abs();
  if (is_old() || (point.velocity != 0).any() || (left <= kCreeping * speed_).all()) {
    return false;
  }
  const double time = (step * velocity).sum() / velocity.square().sum();
  return !(time > 0 && ((step - time * velocity).abs() < kOnTheLine).all());
}

void Reference::measure_scale(const Motion& point, const Joints& step) {
  const Joints unscaled = age_ * (point.velocity + given_.velocity) / 2;
  const double found = (step * unscaled).sum() / unscaled.square().sum();
  const double scale = found < kUnscaled ? std::max(found, 0.0) : 1;
  // One short step may be the jitter of a period, or a joint that turns round.
  const double change = std::max(scale, last_scale_) - scale_;
  const double rate = std::abs(change) < kLargestRamp ? change / age_ : 0;
  scale_rate_ += (rate - scale_rate_) * age_ / (age_ + kRateTime);
  scale_ = std::max(scale, last_scale_);
  last_scale_ = scale;
}

}  // namespace probdyn
