// Where the arm should be: the reference, joined so that position and velocity never jump.
#pragma once

#include "probdyn/rigid_bodies.hpp"

namespace probdyn {

/// If the target jumps, feedback would answer with more than the slew limit lets through, and swing.
/// So what the target differs by from the last setpoint dies away instead, critically damped.
class Setpoint {
 public:
  /// Rest at a position, with no join.
  void rest_at(const Joints& position) {
    target_ = now_ = at_rest(position);
    join_left_ = 0;
  }

  /// Slow down from a state to rest.
  void brake(const Joints& position, const Joints& velocity, const Joints& lower, const Joints& upper) {
    target_ = at_rest((position + velocity / kRate).max(lower).min(upper));
    now_ = {position, velocity, target_.acceleration};
    join();
  }

  /// Move on by `seconds` to a target, which `jumps` if it does not continue the last.
  void advance(const Motion& target, bool jumps, double seconds) {
    target_ = target;
    if (jumps) {
      now_.position += seconds * now_.velocity;
      join();
    } else if (join_left_ > 0) {
      const double phase = kRate * std::min(seconds, join_left_);
      const Joints slope = offset_ + offset_rate_ / kRate;
      offset_ = (offset_ + phase * slope) * std::exp(-phase);
      offset_rate_ = kRate * (slope * std::exp(-phase) - offset_);
      join_left_ -= seconds;
      now_ = {target.position + offset_, target.velocity + offset_rate_,
              target.acceleration - kRate * (kRate * offset_ + 2 * offset_rate_)};
    } else {
      now_ = target;
    }
  }

  [[nodiscard]] const Motion& now() const { return now_; }
  [[nodiscard]] const Motion& target() const { return target_; }

 private:
  static constexpr double kRate = 10;  // 1/s, as in the Python controller
  static constexpr double kJoinTime = 25 / kRate;

  void join() {
    offset_ = now_.position - target_.position;
    offset_rate_ = now_.velocity - target_.velocity;
    join_left_ = kJoinTime;
  }

  Motion target_, now_;
  Joints offset_, offset_rate_;
  double join_left_ = 0;
};

}  // namespace probdyn
