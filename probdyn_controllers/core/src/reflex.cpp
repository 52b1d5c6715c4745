#include "probdyn/reflex.hpp"

namespace probdyn {
namespace {

constexpr double kUsualForces = 2;
constexpr double kTouchRadius = 0.15;
constexpr double kGiveWay = 0.05;
constexpr double kBackOff = 0.1;
constexpr double kGone = 0.1;
constexpr double kShortestPush = 0.1;
constexpr double kLongestPush = 0.5;
constexpr double kDownward = 0.7;
constexpr double kBeyondDoubt = 10;  // stds

// Return the longest lever that a force on the links has about each joint, or 1 for one that slides.
Joints reach(const Arm& arm) {
  std::vector<double> lengths(arm.bodies.size());
  for (const auto& [name, link] : arm.links) {
    lengths[link.body] = std::max(lengths[link.body], link.placement.translation().norm());
  }
  Joints found = 0 * arm.unit;
  for (std::size_t index = lengths.size(); index-- > 0;) {
    const Body& body = arm.bodies[index];
    found[body.joint] += std::abs(body.multiplier) * (body.slides ? 1 : lengths[index] + kTouchRadius);
    if (body.parent >= 0) {
      const double stroke = body.slides ? std::min(arm.upper[body.joint] - arm.lower[body.joint], 1.0) : 0;
      lengths[body.parent] =
          std::max(lengths[body.parent], lengths[index] + body.placement.translation().norm() + stroke);
    }
  }
  return found;
}

}  // namespace

Reflex::Reflex(const Arm& arm)
    : unit_(arm.unit),
      reach_(reach(arm)),
      down_(arm.gravity.normalized()),
      usual_force_(arm.usual_force),
      thresholds_(thresholds({})) {}

void Reflex::set(const ReflexSettings& settings) { thresholds_.post(thresholds(settings)); }

Reflex::Thresholds Reflex::thresholds(const ReflexSettings& settings) const {
  if (!(settings.force >= 0)) {
    throw Refusal("the parameter 'reflex_force' is negative or not a number");
  }
  const double force = settings.force > 0 ? settings.force : kUsualForces * usual_force_;
  const Joints torque = per_joint("reflex_torque", settings.torque, 0 * unit_);
  return {force, (torque > 0).select(torque, force * reach_), settings.force > 0, (torque > 0).cast<double>(),
          settings.reaction};
}

Fault Reflex::check(const Observer& observer, bool proven) {
  thresholds_.collect();
  const Thresholds& most = thresholds_.held();
  const External& external = observer.external();
  const Eigen::Vector3d force = observer.wrench().force();
  const bool is_forced = force.norm() > most.force;
  if (!(is_forced || (external.torque.abs() > most.torque).any()) || !observer.has_settled()) {
    return {};
  }
  // A threshold that the user has not given also waits until the model's error cannot be the cause.
  const bool is_clear = most.is_force_given || force.norm() > kBeyondDoubt * observer.wrench().force_std();
  const Joints doubt = (1 - most.is_torque_given) * kBeyondDoubt * external.variance().sqrt();
  const Fault found = is_forced && is_clear
                          ? Fault{Cause::hit}
                          : blame(Cause::joint_hit, external.torque.abs() > most.torque.max(doubt));
  if (found) {
    const bool may_be_load = force.dot(down_) > kDownward * force.norm();
    reaction_ =
        most.reaction == Reaction::floats && (may_be_load || !proven) ? Reaction::hold : most.reaction;
    const Joints along = external.torque * unit_;
    way_ = (reaction_ == Reaction::back_off ? kBackOff : kGiveWay) * unit_ * along / along.abs().maxCoeff();
    push_ = (way_ * external.torque).sum();
    phase_ = Phase::pushing;
    age_ = 0;
  }
  return found;
}

bool Reflex::is_free(const Observer& observer, double seconds) {
  age_ += seconds;
  const bool has_gone = age_ > kShortestPush && (way_ * observer.external().level).sum() < kGone * push_;
  if (phase_ != Phase::pushing || !(age_ > kLongestPush || (has_gone && reaction_ != Reaction::back_off))) {
    return false;
  }
  phase_ = reaction_ == Reaction::floats ? Phase::floating : Phase::holding;
  return true;
}

}  // namespace probdyn
