// Which of the hardware's states to believe.
#pragma once

#include "probdyn/rigid_bodies.hpp"

namespace probdyn {

/// What the hardware reports. NaN means that it has no velocity or effort.
struct State {
  Joints position, velocity, effort;
};

/// A state is believed unless it is not finite, an impossible jump, or a moving arm's last state again.
class Measurement {
 public:
  /// `speed` is the limit.
  Measurement(const Arm& arm, Joints speed)
      : speed_(std::move(speed)), turning_((arm.unit == 1).cast<double>()) {
    start({0 * arm.unit, 0 * arm.unit, 0 * arm.unit});
  }

  /// Take a state as the first.
  void start(const State& state) {
    now_ = at_rest(state.position);
    now_.velocity = state.velocity.isFinite().select(state.velocity, 0);
    effort_ = state.effort;
    moved_ = turns_ = now_.acceleration;
  }

  /// Take a state that comes `seconds` after the last that was believed, and return whether it is.
  bool take(const State& state, double seconds) {
    const Joints step = state.position - now_.position;
    const Joints moved = shortest(step, turning_);
    if (!(moved.abs() <= 3 * seconds * speed_ + kJumpAllowance).all() ||
        ((moved == 0).all() && is_repeat(state, seconds))) {
      return false;
    }
    effort_ = state.effort;
    has_velocity_ = state.velocity.allFinite();
    moved_ = moved;
    turns_ = moved - step;  // exactly zero, unless it wraps
    now_.position = state.position + turns_;
    now_.velocity = state.velocity.isFinite().select(state.velocity, moved / seconds);
    return true;
  }

  /// The position never wraps, and the acceleration is zero.
  [[nodiscard]] const Motion& now() const { return now_; }

  /// Whether the velocity is the hardware's own, and not a difference of positions.
  [[nodiscard]] bool has_velocity() const { return has_velocity_; }

  /// The travel since the state before.
  [[nodiscard]] const Joints& moved() const { return moved_; }

  /// By how much the position is ahead of the driver's, which wraps.
  [[nodiscard]] const Joints& turns() const { return turns_; }

  /// 1 for the joints whose angle a driver may wrap.
  [[nodiscard]] const Joints& turning() const { return turning_; }

 private:
  static constexpr double kJumpAllowance = 0.05;  // rad
  static constexpr double kStandstill = 1e-3;     // rad/s
  static constexpr double kSlowestBus = 0.02;     // s

  // Without a velocity, only the efforts tell a bus that is slower than the loop from an arm that has
  // stopped.
  [[nodiscard]] bool is_repeat(const State& state, double seconds) const {
    return now_.velocity.abs().maxCoeff() > kStandstill &&
           (state.velocity.allFinite() ? (state.velocity == now_.velocity).all()
                                       : seconds < kSlowestBus && (state.effort == effort_).all());
  }

  Joints speed_, turning_;
  Motion now_;
  Joints effort_, moved_, turns_;
  bool has_velocity_ = true;
};

}  // namespace probdyn
