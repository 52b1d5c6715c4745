#include "probdyn/controller.hpp"

#include <cmath>

namespace probdyn {
namespace {

constexpr double kTurn = 2 * M_PI;
constexpr double kOverspeed = 1.2;
constexpr double kJumpAllowance = 0.05;  // rad
constexpr double kStandstill = 1e-3;     // rad/s
constexpr double kRestingShare = 0.05;   // of the speed limit
constexpr double kCornerShare = 0.1;     // of the speed limit; a larger step of the velocity is smoothed
constexpr double kRounding = 1e-6;
constexpr double kLongestStep = 0.02;  // s; a late update gets no larger step of the command than this allows

Joints clip(const Joints& values, const Joints& bound) { return values.max(-bound).min(bound); }

// Return the distance by the short way round, at the joints that may wrap.
Joints shortest(const Joints& distance, const Joints& wrapping) {
  const bool far = (distance.abs() > kTurn / 2).any();
  return far ? Joints(distance - wrapping * kTurn * (distance / kTurn).round()) : distance;
}

Motion at_rest(const Joints& position) {
  const Joints zero = Joints::Zero(position.size());
  return {position, zero, zero};
}

}  // namespace

Controller::Controller(const Settings& settings, const Snapshot& first)
    : settings_(settings),
      arm_(first.arm),
      limits_(settings, arm_),
      turning_((arm_.unit == 1).cast<double>()),
      may_float_((limits_.stiffness == 0).all()),
      blend_(first.parameters, settings.model_ramp),
      driver_tool_(tool_inertias({}, arm_)),
      evaluator_(arm_),
      driver_(arm_.urdf),
      measured_(at_rest(0 * arm_.unit)),
      watchdog_(arm_.unit, limits_.velocity_mismatch, measured_) {}

void Controller::offer(const Snapshot& snapshot) {
  check_same_arm(arm_, snapshot.arm);
  const std::lock_guard lock(writers_);
  blend_.post(snapshot.parameters);
}

void Controller::set_driver_tool(const Tool& tool) {
  const std::lock_guard lock(writers_);
  driver_tool_.post(tool_inertias(tool, arm_));
}

bool Controller::start(const Joints& position, const Joints& velocity) noexcept {
  measured_ = at_rest(position);
  measured_.velocity = velocity.isFinite().select(velocity, 0);
  fault_ = position.allFinite() ? blame(Cause::speed, measured_.velocity.abs() > limits_.speed)
                                : Fault{Cause::states_invalid};
  if (fault()) {
    return false;
  }
  // An arm that starts beyond a limit is held there, and not pulled in.
  lower_ = arm_.lower.min(position - limits_.reference_distance * (position < arm_.lower).cast<double>());
  upper_ = arm_.upper.max(position + limits_.reference_distance * (position > arm_.upper).cast<double>());
  watchdog_ = Watchdog(arm_.unit, limits_.velocity_mismatch, measured_);
  state_age_ = 0;
  reference_age_ = 2 * settings_.reference_timeout;
  clearing_ = false;
  setpoint_.rest_at(position);
  activity_ = Activity::holding;
  blend_.finish();
  command_ = {wanted_effort(true), position};
  fault_ = command_.effort.allFinite() ? Fault{} : Fault{Cause::torque_invalid};
  return !fault();
}

bool Controller::update(const Joints& position, const Joints& velocity, const Motion& reference,
                        double seconds) noexcept {
  if (!(seconds > 0)) {
    return true;
  }
  lead_ = settings_.reference_lead * std::min(seconds, kLongestStep);
  if (!fault().hands_over()) {
    state_age_ += seconds;
    if (measure(position, velocity)) {
      aim(reference, state_age_);
      supervise(state_age_);
      state_age_ = 0;
    } else if (state_age_ <= settings_.state_timeout) {
      return true;  // the last command stands
    } else {
      trip({Cause::states_invalid});
    }
  }
  if (!fault()) {
    blend_.advance(seconds);
  }
  const bool handing_over = fault().hands_over();
  const bool reached = send(wanted_effort(handing_over), std::min(seconds, kLongestStep));
  return !(handing_over && reached);
}

// A state is believed unless it is not finite, an impossible jump, or a moving arm's last state again.
bool Controller::measure(const Joints& position, const Joints& velocity) {
  const Joints moved = shortest(position - measured_.position, turning_);
  if (!(moved.abs() <= 3 * state_age_ * limits_.speed + kJumpAllowance).all() ||
      ((moved == 0).all() && (velocity == measured_.velocity).all() &&
       velocity.abs().maxCoeff() > kStandstill)) {
    return false;
  }
  measured_.position =
      position + (moved - (position - measured_.position));  // with no rounding, unless it wraps
  measured_.velocity = velocity.isFinite().select(velocity, moved / state_age_);
  return true;
}

void Controller::aim(const Motion& reference, double seconds) {
  if (clearing_.load(std::memory_order_relaxed) && clearing_.exchange(false)) {
    fault_ = Fault{};
  }
  const Joints before = setpoint_.now().position;
  const Joints step = shortest(reference.position - setpoint_.target().position, turning_);
  if (fault()) {
    setpoint_.advance(setpoint_.target(), false, seconds);
  } else if (step.allFinite()) {
    follow(reference, step, seconds);
  } else {
    go_without(seconds);
  }
  if (activity() == Activity::floating) {
    evaluator_.start(setpoint_.now().velocity);  // friction that the model remembers would push the arm along
  } else {
    evaluator_.travel(setpoint_.now().position - before);
  }
}

void Controller::follow(const Motion& reference, const Joints& step, double seconds) {
  const Motion& last = setpoint_.target();
  const Motion target{last.position + step, reference.velocity.isFinite().select(reference.velocity, 0),
                      reference.acceleration.isFinite().select(reference.acceleration, 0)};
  const Joints leap = step.abs() - seconds * limits_.speed;
  trip(blame(Cause::reference_outside, target.position < lower_ - kRounding ||
                                           target.position > upper_ + kRounding ||
                                           target.velocity.abs() > limits_.speed + kRounding));
  trip(blame(Cause::reference_jumps, leap > limits_.reference_distance));
  if (!fault()) {
    const Joints surprise = target.velocity - last.velocity - seconds * target.acceleration;
    setpoint_.advance(target, (leap > 0 || surprise.abs() > kCornerShare * limits_.speed).any(), seconds);
    reference_age_ = 0;
    activity_.store(Activity::following, std::memory_order_relaxed);
  }
}

// The controller in front may run more slowly, so its last motion goes on for a while.
void Controller::go_without(double seconds) {
  Motion target = setpoint_.target();
  reference_age_ += seconds;
  if (reference_age_ <= settings_.reference_timeout) {
    target.position = (target.position + seconds * target.velocity).max(lower_).min(upper_);
    setpoint_.advance(target, false, seconds);
  } else if ((target.velocity.abs() > kRestingShare * limits_.speed).any()) {
    trip({Cause::reference_lost});
  } else if (may_float_) {
    setpoint_.rest_at(measured_.position);
    activity_ = Activity::floating;
  } else {
    setpoint_.advance(at_rest(target.position), false, seconds);
    activity_ = Activity::holding;
  }
}

void Controller::supervise(double seconds) {
  const Motion& goal = setpoint_.now();
  // A hand may swing a floating arm as it likes.
  const Motion& expected = activity() == Activity::floating ? measured_ : goal;
  trip(watchdog_.check(measured_, expected, seconds, static_cast<bool>(fault())));
  trip(blame(Cause::speed, measured_.velocity.abs() > kOverspeed * limits_.speed));
  trip(blame(Cause::tracking, (goal.position - measured_.position).abs() > limits_.tracking_error));
}

// The first fault stays, unless a later one ends the holding.
void Controller::trip(Fault fault) {
  if (!fault || (this->fault() && !fault.hands_over())) {
    return;
  }
  // Without stiffness of its own or the driver's, it has nothing to hold the arm with.
  fault.unheld = may_float_ && !settings_.commands_position;
  fault_ = fault;
  activity_ = Activity::holding;
  if (fault.hands_over()) {
    setpoint_.rest_at(measured_.position);
  } else {
    const Joints velocity = setpoint_.now().velocity;
    setpoint_.brake(measured_.position, velocity, lower_.min(measured_.position),
                    upper_.max(measured_.position));
  }
}

Joints Controller::wanted_effort(bool support_only) {
  const Motion& goal = setpoint_.now();
  if (support_only) {
    evaluator_.start(goal.velocity);
  }
  evaluated_ = {measured_.position, goal.velocity, goal.acceleration};
  const Torque& torque = evaluator_.torque(blend_.now(), evaluated_);
  const Joints ours =
      torque.whole - limits_.viscous_share * torque.viscous - limits_.coulomb_share * torque.dry;
  Joints effort = torque.urdf + clip(ours - torque.urdf, limits_.departure);
  if (!support_only) {
    effort += limits_.stiffness * (goal.position - lead_ * goal.velocity - measured_.position) +
              limits_.damping * (goal.velocity - lead_ * goal.acceleration - measured_.velocity);
  }
  if (!(effort + torque.whole).allFinite()) {
    return effort + torque.whole;
  }
  // The limit holds both for the command and for its sum with what the driver adds.
  effort = clip(effort, limits_.effort);
  if (settings_.driver_adds_gravity) {
    driver_tool_.collect();
    driver_ = blend_.now().driver + driver_tool_.held();
    effort = clip(effort - evaluator_.gravity(driver_), limits_.effort);
  }
  return effort;
}

// Return whether the command has come as near to the wanted one as it will.
bool Controller::send(const Joints& wanted, double seconds) {
  if (!wanted.allFinite()) {
    trip({Cause::torque_invalid});
    return true;
  }
  const Joints change = wanted - command_.effort;
  const Joints most = limits_.effort_rate * seconds;
  command_.effort += clip(change, most);
  command_.position = setpoint_.now().position;
  return (change.abs() <= most).all();
}

}  // namespace probdyn
