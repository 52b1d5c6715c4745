#include "probdyn/settings.hpp"

#include <limits>

namespace probdyn {
namespace {

// As in the Python controller.
constexpr double kFullEffortTime = 0.05;
constexpr double kDepartureShare = 0.3;
constexpr double kTurningSpeed = 3;
constexpr double kSlidingSpeed = 1;
constexpr double kTrackingError = 0.3;
constexpr double kReferenceDistance = 0.1;
constexpr double kVelocityMismatch = 0.5;

}  // namespace

Joints per_joint(const std::string& name, const std::vector<double>& values, const Joints& absent) {
  const auto count = static_cast<Eigen::Index>(values.size());
  if (count > 1 && count != absent.size()) {
    throw Refusal("the parameter '" + name + "' has " + std::to_string(count) +
                  " values: give one, or one for each of 'joints'");
  }
  const Eigen::Map<const Eigen::ArrayXd> given(values.data(), count);
  if (!given.allFinite() || (given < 0).any()) {
    throw Refusal("the parameter '" + name + "' holds a value that is negative or not finite");
  }
  if (count == 1) {
    return Joints::Constant(absent.size(), values.front());
  }
  return count == 0 ? absent : Joints(given);
}

Reaction reaction_named(const std::string& name) {
  static const std::map<std::string, Reaction> kReactions = {
      {"hold", Reaction::hold}, {"float", Reaction::floats}, {"back_off", Reaction::back_off}};
  const auto found = kReactions.find(name);
  if (found == kReactions.end()) {
    throw Refusal("the parameter 'reflex_reaction' is '" + name + "': give hold, float or back_off");
  }
  return found->second;
}

Limits::Limits(const Settings& settings, const Arm& arm) {
  const auto all = [&arm](double value) { return Joints(Joints::Constant(arm.unit.size(), value)); };
  const double infinity = std::numeric_limits<double>::infinity();
  stiffness = per_joint("stiffness", settings.stiffness, all(0));
  damping = per_joint("damping", settings.damping, all(0));
  if ((stiffness > 0 && damping == 0).any()) {
    throw Refusal("a joint has 'stiffness' and no 'damping', so it would swing: give both");
  }
  effort = per_joint("max_effort", settings.max_effort, all(infinity)).min(arm.max_effort);
  if (Eigen::Index joint = 0; effort.maxCoeff(&joint) == infinity) {
    throw Refusal("the URDF gives " + arm.joints.at(joint) + " no effort limit: set 'max_effort'");
  }
  effort_rate = per_joint("max_effort_rate", settings.max_effort_rate, effort / kFullEffortTime);
  departure = per_joint("max_departure", settings.max_departure, effort * kDepartureShare);
  speed = per_joint("max_speed", settings.max_speed, all(infinity)).min(arm.max_speed);
  speed = speed.isFinite().select(speed, (arm.unit == 1).select(all(kTurningSpeed), kSlidingSpeed));
  if ((effort == 0 || effort_rate == 0 || speed == 0).any()) {
    throw Refusal("'max_effort', 'max_effort_rate' or 'max_speed' holds a zero: give positive limits");
  }
  tracking_error = per_joint("max_tracking_error", settings.max_tracking_error, all(kTrackingError));
  reference_distance =
      per_joint("max_reference_distance", settings.max_reference_distance, all(kReferenceDistance));
  velocity_mismatch =
      per_joint("max_velocity_mismatch", settings.max_velocity_mismatch, all(kVelocityMismatch));
  coulomb_share = per_joint("driver_coulomb_share", settings.driver_coulomb_share, all(0));
  viscous_share = per_joint("driver_viscous_share", settings.driver_viscous_share, all(0));
}

Inertias tool_inertias(const Tool& tool, const Arm& arm) {
  Inertias added = Inertias::Zero(10, arm.urdf.cols());
  if (!(tool.mass >= 0) || !(tool.mass * tool.center).allFinite()) {
    throw Refusal("the driver's tool has a negative mass, or a value that is not finite");
  }
  if (tool.mass > 0) {
    const auto link = arm.links.find(tool.link);
    if (link == arm.links.end()) {
      throw Refusal("'driver_tool_link' is '" + tool.link +
                    "', which is no moving link: name the flange's link");
    }
    added.col(link->second.body).head<4>() << tool.mass, tool.mass * (link->second.placement * tool.center);
  }
  return added;
}

}  // namespace probdyn
