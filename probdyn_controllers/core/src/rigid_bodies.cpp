#include "probdyn/rigid_bodies.hpp"

#include <pinocchio/algorithm/kinematics.hpp>

#include "pinocchio_model.hpp"

namespace probdyn {

using Eigen::Vector3d;

// In a body's own axes. The acceleration of its `origin` includes the one that stands for gravity.
struct Rates {
  Vector3d spin = Vector3d::Zero(), spin_rate = Vector3d::Zero(), origin = Vector3d::Zero();
};

// A change of load need not be a possible body, and may have no mass at all. Pinocchio's `Inertia` cannot
// hold that, so it gives the poses, and Newton's and Euler's laws are applied to the ten numbers.
struct RigidBodies::Tree {
  explicit Tree(const Arm& arm)
      : bodies(arm.bodies),
        joints(static_cast<Eigen::Index>(arm.joints.size())),
        gravity(arm.gravity),
        model(pinocchio_model(arm)),
        data(model),
        position(model.nv),
        rates(bodies.size()),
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
  Eigen::VectorXd position;
  std::vector<Rates> rates;
  std::vector<Vector3d>
      support;  // the acceleration that stands for the gravity `supported`, in each body's axes
  Vector3d supported = Vector3d::Constant(kNothing);
  std::vector<pinocchio::Force> forces;
};

RigidBodies::RigidBodies(const Arm& arm) : tree_(std::make_unique<Tree>(arm)) {}

RigidBodies::~RigidBodies() = default;

void RigidBodies::place(const Joints& position) {
  Tree& tree = *tree_;
  for (int index = 0; index < tree.model.nv; ++index) {
    tree.position[index] = tree.bodies[index].multiplier * position[tree.bodies[index].joint];
  }
  pinocchio::forwardKinematics(tree.model, tree.data, tree.position);
  tree.supported.setConstant(kNothing);
}

void RigidBodies::move(const Joints& velocity, const Joints& acceleration, const Vector3d& gravity) {
  Tree& tree = *tree_;
  const Rates base{Vector3d::Zero(), Vector3d::Zero(), -gravity};
  for (std::size_t index = 0; index < tree.bodies.size(); ++index) {
    const Body& body = tree.bodies[index];
    const Rates& parent = body.parent < 0 ? base : tree.rates[body.parent];
    const auto back = tree.data.liMi[index + 1].rotation().transpose();
    const Vector3d& offset = tree.data.liMi[index + 1].translation();
    const Vector3d speed = body.multiplier * velocity[body.joint] * body.axis;
    const Vector3d rate = body.multiplier * acceleration[body.joint] * body.axis;
    auto& [spin, spin_rate, origin] = tree.rates[index];
    spin.noalias() = back * parent.spin;
    spin_rate.noalias() = back * parent.spin_rate;
    origin.noalias() = back * (parent.origin + parent.spin_rate.cross(offset) +
                               parent.spin.cross(parent.spin.cross(offset)));
    if (body.slides) {
      origin += rate + 2 * spin.cross(speed);
    } else {
      spin_rate += rate + spin.cross(speed);
      spin += speed;
    }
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
    const auto& [spin, spin_rate, origin] = tree.rates[index];
    tree.forces[index].linear() = mass * origin + spin_rate.cross(moment) + spin.cross(spin.cross(moment));
    tree.forces[index].angular() =
        inertia_times(spin_rate) + spin.cross(inertia_times(spin)) + moment.cross(origin);
  }
  return tree.carry();
}

Joints RigidBodies::gravity(const Inertias& inertias) { return gravity(inertias, tree_->gravity); }

Joints RigidBodies::gravity(const Inertias& inertias, const Vector3d& gravity) {
  Tree& tree = *tree_;
  const bool is_known = tree.supported == gravity;
  tree.supported = gravity;
  for (int index = 0; index < tree.model.nv; ++index) {
    Vector3d& support = tree.support[index];
    if (!is_known) {
      support.noalias() = rotation(index).transpose() * -gravity;
    }
    tree.forces[index].linear() = inertias(0, index) * support;
    tree.forces[index].angular() = inertias.col(index).segment<3>(1).cross(support);
  }
  return tree.carry();
}

const Eigen::Matrix3d& RigidBodies::rotation(int body) const { return tree_->data.oMi[body + 1].rotation(); }

Vector3d RigidBodies::point(int body, const Vector3d& local) const {
  return tree_->data.oMi[body + 1].act(local);
}

void RigidBodies::jacobian(int body, const Vector3d& local, Jacobian& found) const {
  const Tree& tree = *tree_;
  const Vector3d target = point(body, local);
  found.setZero(6, tree.joints);
  for (int index = body; index >= 0; index = tree.bodies[index].parent) {
    const Body& mover = tree.bodies[index];
    const pinocchio::SE3& pose = tree.data.oMi[index + 1];
    const Vector3d axis = mover.multiplier * (pose.rotation() * mover.axis);
    if (mover.slides) {
      found.col(mover.joint).head<3>() += axis;
    } else {
      found.col(mover.joint).head<3>() += axis.cross(target - pose.translation());
      found.col(mover.joint).tail<3>() += axis;
    }
  }
}

}  // namespace probdyn
