// From parameters and a motion to torque, as the Python package's `model/evaluator.py` has it.
#pragma once

#include "probdyn/rigid_bodies.hpp"

namespace probdyn {

/// `whole` is the learned torque. `viscous` and `dry` are the friction in it.
struct Torque {
  Joints whole, viscous, dry, urdf;
};

/// Follows one motion, whose path friction remembers. Only the constructor allocates.
class Evaluator {
 public:
  explicit Evaluator(const Arm& arm);

  /// Set friction's memory as for joints that have long moved at this velocity.
  void start(const Joints& velocity);

  /// Move friction's memory on, by how far the joints have gone.
  void travel(const Joints& distance);

  /// Return the torque that a motion needs.
  const Torque& torque(const Parameters& parameters, const Motion& motion);

  /// Return the torque that holds other masses in the pose of the last motion.
  Joints gravity(const Inertias& inertias) { return bodies_.gravity(inertias); }

  /// Return the mass matrix at a pose, with the rotors, times a velocity. That pose is then the last
  /// motion's.
  Joints momentum(const Parameters& parameters, const Joints& position, const Joints& velocity);

 private:
  [[nodiscard]] Joints through(const Eigen::MatrixXd& coupling, const Joints& values) const;
  void fill_column(Eigen::Index place, const Joints& position, const Joints& speed, const Joints& rate);

  RigidBodies bodies_;
  Inertias urdf_;
  std::vector<Term> terms_;
  std::vector<Eigen::Index> sources_;  // for each term, the first with the same kind and constant
  Eigen::MatrixXd to_motor_speed_, to_joint_torque_, to_motor_torque_;
  bool coupled_;
  Joints bounded_;
  Eigen::ArrayXXd columns_;  // one per term; that of a Dahl term is friction's memory
  Torque torque_;
};

}  // namespace probdyn
