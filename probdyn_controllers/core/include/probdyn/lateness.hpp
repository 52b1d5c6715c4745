// Do the commands come late? The Python package's `control/lateness.py` does the same, and gives the reasons.
#pragma once

#include "probdyn/snapshot.hpp"

namespace probdyn {

/// Keeps the last ticks' mean torques. Only the constructor allocates.
class Lateness {
 public:
  /// `limit` is the effort limit.
  explicit Lateness(const Joints& limit);

  /// Forget what was seen.
  void start();

  /// Take a period's torques: what was sent, the model's for the setpoint, and by how much the measured
  /// effort exceeds the first, or NaN. Return whether a tick is over, so that `check` is due.
  bool add(const Joints& sent, const Joints& planned, const Joints& surplus, double seconds);

  /// Take M (q̇ − q̇_d) and the fastest joint's speed, and return whether the commands are late.
  bool check(const Joints& momentum, double speed);

 private:
  static constexpr int kWindow = 15;
  static constexpr int kLongestDelay = 20;
  using Window = Eigen::Array<double, kWindow, Eigen::Dynamic, Eigen::ColMajor, kWindow, kMostJoints>;

  /// From `onset` on, the commands came `delay` late. Both are in ticks, and the window starts at zero.
  struct Hypothesis {
    int delay = 0, onset = -kLongestDelay;
  };

  [[nodiscard]] bool is_late(bool moving) const;
  [[nodiscard]] double error(const Window& given, Hypothesis hypothesis) const;
  [[nodiscard]] double error_on_time(const Window& given) const;

  Joints limit_, momentum_;
  Eigen::ArrayXXd sums_;                               // a column for each of the three torques
  Eigen::ArrayXXd sent_, planned_, surplus_, astray_;  // a row for each tick, the newest last
  double seconds_ = 0;
  bool first_ = true;
};

}  // namespace probdyn
