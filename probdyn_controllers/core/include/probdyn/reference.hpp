// What the controller in front means by its position, velocity and acceleration.
#pragma once

#include "probdyn/rigid_bodies.hpp"

namespace probdyn {

/// joint_trajectory_controller's three do not always agree, and then the positions tell the truth. Under
/// speed scaling it slows its clock but not the other two, and at rest it repeats a goal's last acceleration.
class Reference {
 public:
  enum class News : std::uint8_t {
    none,       // the last point again
    goes_on,    // a new point
    stops_dead  // a point at rest that is not on the way, as after a cancel
  };

  /// `speed` is the limit. A point counts as the next of a motion until it is `timeout` s late.
  Reference(Joints speed, double timeout) : speed_(std::move(speed)), timeout_(timeout) {}

  /// Take whatever comes next as a new point, after one at rest at `position`.
  void restart(const Joints& position);

  /// Note that some seconds have passed.
  void wait(double seconds) { age_ += seconds; }

  /// Take a point with finite values, which is `step` away from the last.
  News take(const Motion& point, const Joints& step);

  /// The last point, with the velocity and acceleration that its positions show.
  [[nodiscard]] const Motion& meant() const { return meant_; }

  /// Whether there has been no new point for the timeout.
  [[nodiscard]] bool is_old() const { return age_ > timeout_; }

 private:
  [[nodiscard]] bool stops_dead(const Motion& point, const Joints& step) const;
  void measure_scale(const Motion& point, const Joints& step);

  Joints speed_;
  double timeout_;
  Motion given_, meant_;
  bool repeatable_ = false;
  double age_ = 0;
  double scale_ = 1;       // of the reference's clock
  double last_scale_ = 1;  // as the last step alone showed it
  double scale_rate_ = 0;  // 1/s
};

}  // namespace probdyn
