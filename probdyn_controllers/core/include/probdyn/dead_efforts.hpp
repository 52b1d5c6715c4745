// Efforts that have stopped measuring.
#pragma once

#include <array>

#include "probdyn/snapshot.hpp"

namespace probdyn {

/// An effort is dead once it has been missing for a moment, or has stayed the same while its joint moved.
///
/// A coarse or slow sensor repeats itself too. So a stall counts only if it is far longer than that sensor's
/// usual ones. Many read zero over a wide range, so the caller judges a zero, and passes it as missing or
/// not.
class DeadEfforts {
 public:
  explicit DeadEfforts(Joints unit) : unit_(std::move(unit)) { start(); }

  /// Forget what was seen.
  void start();

  /// Take the efforts, with NaN where one is missing, and return the first joint that is dead, or -1.
  int check(const Joints& effort, const Joints& position, double seconds);

  /// Each joint's last effort that was not missing.
  [[nodiscard]] const Joints& last() const { return last_; }

 private:
  struct Joint {
    double missing = 0, stalled = 0;  // s
    double usual = 0;                 // s between two changes
    double position = 0;              // at the last change
  };

  Joints unit_, last_;
  std::array<Joint, kMostJoints> joints_;
};

}  // namespace probdyn
