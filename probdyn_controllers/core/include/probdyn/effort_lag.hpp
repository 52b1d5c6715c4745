// An effort sensor that answers late, as the Python package's `model/lag.py` has it.
#pragma once

#include "probdyn/snapshot.hpp"

namespace probdyn {

/// Only the constructor allocates.
class EffortLag {
 public:
  explicit EffortLag(Eigen::Index joints) : past_(joints, kLength), times_(kLength) {}

  /// Take it that the torque has always been this one.
  void start(const Joints& torque) {
    oldest_ = newest_ = 0;
    times_[0] = 0;
    past_.col(0) = output_ = torque;
  }

  /// Take it that the torque has always been more by this much.
  void shift(const Joints& step) {
    for (Eigen::Index place = oldest_; place != after(newest_); place = after(place)) {
      past_.col(place) += step;
    }
    output_ += step;
  }

  /// Return what the sensor reports of a torque, `seconds` after the last.
  const Joints& respond(const Sensing& sensing, const Joints& torque, double seconds) {
    const double now = times_[newest_] + seconds;
    newest_ = after(newest_);
    times_[newest_] = now;
    past_.col(newest_) = torque;
    while (after(oldest_) != newest_ &&
           (times_[after(oldest_)] < now - sensing.delay || after(newest_) == oldest_)) {
      oldest_ = after(oldest_);
    }
    const Eigen::Index next = after(oldest_);
    const double share =
        std::max((now - sensing.delay - times_[oldest_]) / (times_[next] - times_[oldest_]), 0.0);
    output_ += low_pass(sensing.smoothing, seconds) *
               ((1 - share) * past_.col(oldest_) + share * past_.col(next) - output_);
    return output_;
  }

 private:
  static constexpr Eigen::Index kLength = 1024;  // a fifth of a second at 5 kHz
  static Eigen::Index after(Eigen::Index place) { return (place + 1) % kLength; }

  Eigen::ArrayXXd past_;  // a ring of columns
  Eigen::ArrayXd times_;
  Eigen::Index oldest_ = 0, newest_ = 0;
  Joints output_;
};

}  // namespace probdyn
