// From parameters and a motion to torque, as the Python package's `model/evaluator.py` has it.
#pragma once

#include "probdyn/rigid_bodies.hpp"

namespace probdyn {

/// `whole` is the learned torque. `viscous` and `dry` are the friction in it. `urdf` is the torque of the
/// URDF's bodies under the same gravity, and `weight` its part that holds the pose.
struct Torque {
  Joints whole, viscous, dry, urdf, weight;
};

/// What friction remembers of one motion's path: a column for each term, of which the Dahl terms use theirs.
using Presliding = Eigen::ArrayXXd;

/// Evaluates any number of motions through one pose. Only the constructor and `presliding` allocate.
class Evaluator {
 public:
  explicit Evaluator(const Arm& arm);

  /// Return friction's memory for a new motion.
  [[nodiscard]] Presliding presliding() const { return Presliding::Zero(columns_.rows(), columns_.cols()); }

  /// Set friction's memory as for joints that have long moved at this velocity.
  void start(Presliding& memory, const Joints& velocity) const;

  /// Move friction's memory on, by how far the joints have gone.
  void travel(Presliding& memory, const Joints& distance) const;

  /// Take the pose for all that follows.
  void place(const Joints& position);

  /// Return the torque that a motion needs.
  const Torque& torque(const Parameters& parameters, const Presliding& memory, const Joints& velocity,
                       const Joints& acceleration);

  /// Return the mass matrix, with the rotors, times a velocity.
  Joints momentum(const Parameters& parameters, const Joints& velocity);

  /// Return the torque (n) by which friction may differ either way, where a joint rests or creeps.
  [[nodiscard]] Joints friction_band(const Sensing& sensing, const Joints& velocity) const;

  /// The bodies, in the pose and the last motion.
  RigidBodies& bodies() { return bodies_; }

 private:
  [[nodiscard]] Joints through(const Eigen::MatrixXd& coupling, const Joints& values) const;
  void fill_column(Eigen::Index place, const Joints& speed, const Joints& rate);

  RigidBodies bodies_;
  Inertias urdf_;
  std::vector<Term> terms_;
  std::vector<Eigen::Index> sources_;  // for each term, the first with the same kind and constant
  Eigen::MatrixXd to_motor_speed_, to_joint_torque_, to_motor_torque_, to_joint_band_;
  bool coupled_;
  Joints bounded_;
  Eigen::ArrayXXd columns_;  // one per term
  Joints load_;              // at each motor, in the last motion
  Torque torque_;
  Eigen::Vector3d weighed_under_ = Eigen::Vector3d::Constant(kNothing);  // the gravity of this pose's weight
};

}  // namespace probdyn
