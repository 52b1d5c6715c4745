// The rigid-body torque of one motion, under several sets of inertias at once.
#pragma once

#include <memory>

#include "probdyn/snapshot.hpp"

namespace probdyn {

struct Motion {
  Joints position, velocity, acceleration;
};

/// A column for each joint: the velocity, and then the angular velocity.
using Jacobian = Eigen::Matrix<double, 6, Eigen::Dynamic, Eigen::ColMajor, 6, kMostJoints>;

inline Motion at_rest(const Joints& position) {
  const Joints zero = Joints::Zero(position.size());
  return {position, zero, zero};
}

/// Only the constructor allocates. Pinocchio is kept out of this header, since it is slow to compile.
class RigidBodies {
 public:
  explicit RigidBodies(const Arm& arm);
  ~RigidBodies();
  RigidBodies(const RigidBodies&) = delete;
  RigidBodies& operator=(const RigidBodies&) = delete;
  RigidBodies(RigidBodies&&) = delete;
  RigidBodies& operator=(RigidBodies&&) = delete;

  /// Work out where every body is. Several motions may then share that pose.
  void place(const Joints& position);

  /// Work out how every body moves, and what it weighs under a gravity.
  void move(const Joints& velocity, const Joints& acceleration, const Eigen::Vector3d& gravity);

  /// Return the torque that this motion takes.
  Joints torque(const Inertias& inertias);

  /// Return the torque that holds its pose, under the arm's gravity or under another.
  Joints gravity(const Inertias& inertias);
  Joints gravity(const Inertias& inertias, const Eigen::Vector3d& gravity);

  /// Return the rotation from a body's axes to the root's.
  [[nodiscard]] const Eigen::Matrix3d& rotation(int body) const;

  /// Return where a point that is given in a body's frame is in the root's.
  [[nodiscard]] Eigen::Vector3d point(int body, const Eigen::Vector3d& local) const;

  /// Fill in the Jacobian of a point that is given in a body's frame, in the root's axes.
  void jacobian(int body, const Eigen::Vector3d& local, Jacobian& found) const;

 private:
  struct Tree;
  std::unique_ptr<Tree> tree_;
};

}  // namespace probdyn
