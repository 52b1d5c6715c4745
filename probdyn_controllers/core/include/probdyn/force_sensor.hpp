// The observer as a force-torque sensor that a controller can follow.
#pragma once

#include <atomic>

#include "probdyn/blend.hpp"
#include "probdyn/fault.hpp"
#include "probdyn/observer.hpp"

namespace probdyn {

/// A follower without stiffness creeps under the least bias. So the wrench is exactly zero for as long as
/// friction and the model's error can explain the external torque.
///
/// `start` and `update` belong to the real-time thread. They allocate nothing and take no lock. Any other
/// thread may call the rest at the same time, apart from the readings.
class ForceSensor {
 public:
  /// `frame` is a link, or empty for the model's tool. Throws `Refusal`.
  ForceSensor(const std::string& frame, double state_timeout, const Snapshot& first);

  /// Take a newer snapshot. Throws `Refusal` if it is of another arm or less proven, and the last one stays.
  void offer(const Snapshot& snapshot) { blend_.post(arm_, snapshot); }

  /// Take it that nothing touches the arm now.
  void tare() noexcept { taring_ = true; }

  /// Say whether a controller moves the arm by this wrench.
  void set_followed(bool followed) noexcept { followed_ = followed; }

  [[nodiscard]] Fault fault() const noexcept { return fault_; }
  [[nodiscard]] bool is_active() const noexcept { return active_; }
  [[nodiscard]] const Arm& arm() const noexcept { return arm_; }
  [[nodiscard]] const std::string& frame() const noexcept { return frame_; }

  /// Begin with a state in the driver's units. Returns false, with a fault, if there can be no wrench.
  bool start(const State& state) noexcept;

  /// Renew the readings, `seconds` after the last. Returns false, with a fault, once there are none.
  bool update(const State& state, double seconds) noexcept;

  /// Note that no more updates will come.
  void stop() noexcept { active_ = false; }

  /// What the world puts on the frame, in its axes. It is NaN after a fault.
  [[nodiscard]] const Wrench& wrench() const noexcept { return wrench_; }

  /// The readings before they are set to zero.
  [[nodiscard]] const Observer& observer() const noexcept { return observer_; }

 private:
  [[nodiscard]] State scaled(const State& state) const;
  bool fail(Fault fault);

  const Arm arm_;
  const std::string frame_;
  const double state_timeout_;
  Blend blend_;
  std::atomic<bool> taring_ = false, followed_ = false, active_ = false;
  std::atomic<Fault> fault_{Fault{}};

  Evaluator evaluator_;
  Measurement measurement_;
  Observer observer_;
  Wrench wrench_ = Wrench::Constant(kNothing);
  double state_age_ = 0;
  bool has_been_untouched_ = false;
};

}  // namespace probdyn
