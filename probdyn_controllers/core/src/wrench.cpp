#include "probdyn/wrench.hpp"

namespace probdyn {
namespace {

constexpr double kLever = 0.05;  // m; how far from its tip a tool is usually touched
// The prior's std, in usual forces: at least, and where it only bounds what the arm cannot feel.
constexpr double kLeastScale = 0.5;
constexpr double kWideScale = 10;

const Link& moving_link(const Arm& arm, const std::string& name) {
  const auto found = arm.links.find(name);
  if (found == arm.links.end()) {
    throw Refusal("the parameter 'frame' is '" + name + "', which is no moving link: name one such as '" +
                  arm.tool + "'");
  }
  return found->second;
}

// Solve by elimination, for a positive definite matrix of which the lower half is given. Eigen's Cholesky
// factorisation is made for larger ones, and takes several times as long.
Wrench solve(Eigen::Matrix<double, 6, 6> matrix, Wrench values) {
  Wrench inverse;
#pragma GCC unroll 6
  for (int pivot = 0; pivot < 6; ++pivot) {
    inverse[pivot] = 1 / matrix(pivot, pivot);
#pragma GCC unroll 6
    for (int column = pivot + 1; column < 6; ++column) {
      const double factor = matrix(column, pivot) * inverse[pivot];
      values[column] -= factor * values[pivot];
#pragma GCC unroll 6
      for (int row = column; row < 6; ++row) {
        matrix(row, column) -= factor * matrix(row, pivot);
      }
    }
  }
#pragma GCC unroll 6
  for (int column = 5; column >= 0; --column) {
#pragma GCC unroll 6
    for (int row = column + 1; row < 6; ++row) {
      values[column] -= matrix(row, column) * values[row];
    }
    values[column] *= inverse[column];
  }
  return values;
}

}  // namespace

WrenchFilter::WrenchFilter(const Arm& arm, const std::string& frame)
    : frame_(moving_link(arm, frame)),
      tip_(frame_.body == arm.links.at(arm.tool).body ? arm.tip : frame_.placement.translation()),
      usual_force_(arm.usual_force) {}

void WrenchFilter::update(const RigidBodies& bodies, const Joints& torque, const Joints& variance) {
  bodies.jacobian(frame_.body, tip_, jacobian_);
  rotation_ = bodies.rotation(frame_.body);
  Wrench pull = Wrench::Zero();
  information_.setZero();
  for (Eigen::Index joint = 0; joint < torque.size(); ++joint) {
    Wrench column = jacobian_.col(joint);
    column.tail<3>() *= kLever;
    const Wrench weighted = column * (1 / variance[joint]);
    information_.noalias() += weighted * column.transpose();
    pull += weighted * torque[joint];
  }
  Square precision = information_;
  const double variance_of_force = std::pow(kLeastScale * usual_force_, 2) + mean_.head<3>().squaredNorm();
  precision.diagonal().head<3>().array() += 1 / variance_of_force;
  precision.diagonal().tail<3>().array() += 1 / (variance_of_force + mean_.tail<3>().squaredNorm());
  mean_ = solve(precision, pull);
}

Wrench WrenchFilter::local() const {
  const Eigen::Vector3d force = rotation_.transpose() * mean_.head<3>();
  const Eigen::Vector3d torque = kLever * (rotation_.transpose() * mean_.tail<3>()) +
                                 (tip_ - frame_.placement.translation()).cross(force);
  Wrench found;
  found << frame_.placement.linear().transpose() * force, frame_.placement.linear().transpose() * torque;
  return found;
}

Wrench WrenchFilter::local_std() const {
  const Eigen::Matrix3d axes = rotation_ * frame_.placement.linear();
  const Eigen::Vector3d lever = rotation_ * (tip_ - frame_.placement.translation());
  Square rows;  // each column is one of the local values, as a function of `mean_`
  rows << axes, axes.colwise().cross(lever), Eigen::Matrix3d::Zero(), kLever * axes;
  return Wrench::NullaryExpr([&](Eigen::Index index) { return std_along(rows.col(index)); });
}

double WrenchFilter::force_std() const {
  Wrench direction = Wrench::Zero();
  direction.head<3>() = force().normalized();
  return std_along(direction);
}

// Small torques do not show that a force which the arm cannot feel is small too, so the prior here is wide.
double WrenchFilter::std_along(const Wrench& weights) const {
  const Square precision = information_ + Square::Identity() / std::pow(kWideScale * usual_force_, 2);
  return std::sqrt(weights.dot(solve(precision, weights)));
}

}  // namespace probdyn
