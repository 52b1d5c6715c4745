// From the external torque to the wrench that causes it, as in the Python package's `monitor/wrench.py`.
#pragma once

#include "probdyn/rigid_bodies.hpp"

namespace probdyn {

/// Force, and then torque.
using Wrench = Eigen::Matrix<double, 6, 1>;

/// The posterior of F in torque = Jᵀ F + noise, under the prior of a force near a link's tip.
///
/// The prior's scale follows the last wrench. So a direction that the arm can hardly feel, as near a singular
/// pose, stays quiet until the torque calls for a force that large.
class WrenchFilter {
 public:
  /// Throws `Refusal` unless `frame` is a moving link.
  WrenchFilter(const Arm& arm, const std::string& frame);

  /// Forget the last wrench.
  void start() { mean_.setZero(); }

  /// Take the external torque and its variance, with the bodies in their pose.
  void update(const RigidBodies& bodies, const Joints& torque, const Joints& variance);

  /// The force, in the root's axes.
  [[nodiscard]] Eigen::Vector3d force() const { return mean_.head<3>(); }

  /// Return the std of the force in its own direction.
  [[nodiscard]] double force_std() const;

  /// The size of the wrench, as that of a force near the tip which is as unusual.
  [[nodiscard]] double size() const { return mean_.norm(); }

  /// Return the wrench at the frame's origin and in its axes.
  [[nodiscard]] Wrench local() const;

  /// Return the std of that. It is wide where the arm can hardly feel.
  [[nodiscard]] Wrench local_std() const;

 private:
  using Square = Eigen::Matrix<double, 6, 6>;

  [[nodiscard]] double std_along(const Wrench& weights) const;

  Link frame_;
  Eigen::Vector3d tip_;  // in the body's frame
  double usual_force_;
  Jacobian jacobian_;
  Eigen::Matrix3d rotation_ = Eigen::Matrix3d::Identity();  // of the body
  Square information_ = Square::Zero();
  Wrench mean_ = Wrench::Zero();  // at the tip and in the root's axes, with the torque over a lever
};

}  // namespace probdyn
