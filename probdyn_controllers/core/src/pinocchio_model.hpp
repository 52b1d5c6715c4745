// Pinocchio's model of an arm, from a snapshot's numbers.
#pragma once

#include <pinocchio/algorithm/check.hpp>
#include <pinocchio/algorithm/kinematics.hpp>

#include "probdyn/snapshot.hpp"

namespace probdyn {

/// Pinocchio's joints along a coordinate axis are quicker than those along any axis.
template <typename X, typename Y, typename Z, typename Any>
pinocchio::JointModel joint_along(const Eigen::Vector3d& axis) {
  if (axis == Eigen::Vector3d::UnitX()) {
    return X();
  }
  if (axis == Eigen::Vector3d::UnitY()) {
    return Y();
  }
  return axis == Eigen::Vector3d::UnitZ() ? pinocchio::JointModel(Z()) : pinocchio::JointModel(Any(axis));
}

/// Return the kinematic tree, with one joint for each body and no inertias.
inline pinocchio::Model pinocchio_model(const Arm& arm) {
  using namespace pinocchio;
  Model model;
  for (const Body& body : arm.bodies) {
    const JointModel joint =
        body.slides
            ? joint_along<JointModelPX, JointModelPY, JointModelPZ, JointModelPrismaticUnaligned>(body.axis)
            : joint_along<JointModelRX, JointModelRY, JointModelRZ, JointModelRevoluteUnaligned>(body.axis);
    const SE3 placement(Eigen::Matrix3d(body.placement.linear()),
                        Eigen::Vector3d(body.placement.translation()));
    model.addJoint(static_cast<JointIndex>(body.parent) + 1, joint, placement, std::to_string(model.njoints));
  }
  return model;
}

}  // namespace probdyn
