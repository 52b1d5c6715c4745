#include "probdyn/rigid_bodies.hpp"

#include <pinocchio/algorithm/kinematics.hpp>

#include "pinocchio_model.hpp"

namespace probdyn {

using Eigen::Vector3d;

// Learned inertias need not be those of a possible body, and may have no mass at all. Pinocchio's `Inertia`
// cannot hold that, so it gives the kinematics, and Newton's and Euler's laws are applied to the ten numbers.
struct RigidBodies::Tree {
  explicit Tree(const Arm& arm)
      : bodies(arm.bodies),
        joints(static_cast<Eigen::Index>(arm.joints.size())),
        gravity(arm.gravity),
        model(pinocchio_model(arm)),
        data(model),
        position(model.nv),
        velocity(model.nv),
        acceleration(model.nv),
        support(bodies.size()),
        forces(bodies.size()) {}

  /// Pass the bodies' forces down to the base, and return what the joints take of them.
  Joints carry() {
    Joints torque = Joints::Zero(joints);
    for (std::size_t index = bodies.size(); index-- > 0;) {
      const Body& body = bodies[index];
      const pinocchio::Force& force = forces[index];
      torque[body.joint] += body.multiplier * body.axis.dot(body.slides ? force.linear() : force.angular());
      if (body.parent >= 0) {
        forces[body.parent] += data.liMi[index + 1].act(force);
      }
    }
    return torque;
  }

  std::vector<Body> bodies;
  Eigen::Index joints;
  Vector3d gravity;
  pinocchio::Model model;
  pinocchio::Data data;
  Eigen::VectorXd position, velocity, acceleration;
  std::vector<Vector3d> support;  // the acceleration that stands for gravity, in each body's axes
  std::vector<pinocchio::Force> forces;
};

RigidBodies::RigidBodies(const Arm& arm) : tree_(std::make_unique<Tree>(arm)) {}

RigidBodies::~RigidBodies() = default;

void RigidBodies::move(const Motion& motion) {
  Tree& tree = *tree_;
  for (int index = 0; index < tree.model.nv; ++index) {
    const Body& body = tree.bodies[index];
    tree.position[index] = body.multiplier * motion.position[body.joint];
    tree.velocity[index] = body.multiplier * motion.velocity[body.joint];
    tree.acceleration[index] = body.multiplier * motion.acceleration[body.joint];
  }
  pinocchio::forwardKinematics(tree.model, tree.data, tree.position, tree.velocity, tree.acceleration);
  for (std::size_t index = 0; index < tree.bodies.size(); ++index) {
    tree.support[index].noalias() = -tree.data.oMi[index + 1].rotation().transpose() * tree.gravity;
  }
}

Joints RigidBodies::torque(const Inertias& inertias) {
  Tree& tree = *tree_;
  for (int index = 0; index < tree.model.nv; ++index) {
    const auto values = inertias.col(index);
    const double mass = values[0];
    const Vector3d moment = values.segment<3>(1);
    const auto inertia_times = [&values](const Vector3d& turn) {
      return Vector3d(values[4] * turn.x() + values[5] * turn.y() + values[7] * turn.z(),
                      values[5] * turn.x() + values[6] * turn.y() + values[8] * turn.z(),
                      values[7] * turn.x() + values[8] * turn.y() + values[9] * turn.z());
    };
    const Vector3d spin = tree.data.v[index + 1].angular();
    const Vector3d spin_rate = tree.data.a[index + 1].angular();
    const Vector3d origin =
        tree.data.a[index + 1].linear() + spin.cross(tree.data.v[index + 1].linear()) + tree.support[index];
    tree.forces[index].linear() = mass * origin + spin_rate.cross(moment) + spin.cross(spin.cross(moment));
    tree.forces[index].angular() =
        inertia_times(spin_rate) + spin.cross(inertia_times(spin)) + moment.cross(origin);
  }
  return tree.carry();
}

Joints RigidBodies::gravity(const Inertias& inertias) {
  Tree& tree = *tree_;
  for (int index = 0; index < tree.model.nv; ++index) {
    tree.forces[index].linear() = inertias(0, index) * tree.support[index];
    tree.forces[index].angular() = inertias.col(index).segment<3>(1).cross(tree.support[index]);
  }
  return tree.carry();
}

}  // namespace probdyn
