// The rigid-body torque of one motion, under several sets of inertias at once.
#pragma once

#include <memory>

#include "probdyn/snapshot.hpp"

namespace probdyn {

struct Motion {
  Joints position, velocity, acceleration;
};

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

  /// Work out how every body moves.
  void move(const Motion& motion);

  /// Return the torque that this motion takes.
  Joints torque(const Inertias& inertias);

  /// Return the torque that holds its pose.
  Joints gravity(const Inertias& inertias);

 private:
  struct Tree;
  std::unique_ptr<Tree> tree_;
};

}  // namespace probdyn
