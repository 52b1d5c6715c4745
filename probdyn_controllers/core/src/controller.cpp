#include "probdyn/controller.hpp"

#include <cmath>

namespace probdyn {
namespace {

constexpr double kOverspeed = 1.2;
constexpr double kSoft = 0.25;          // of the stiffness, after a hit
constexpr double kRestingShare = 0.05;  // of the speed limit
constexpr double kCornerShare = 0.1;    // of the speed limit; a larger step of the velocity is smoothed
// A spline through a planner's points passes the limits that the points keep, by up to these.
constexpr double kSplineSpeed = 1.1;    // times the limit
constexpr double kSplineTravel = 0.01;  // in joint units
constexpr double kLongestStep = 0.02;  // s; a late update gets no larger step of the command than this allows

}  // namespace

Controller::Controller(const Settings& settings, const Snapshot& first)
    : settings_(settings),
      arm_(first.arm),
      limits_(settings, arm_),
      may_float_((limits_.stiffness == 0).all()),
      blend_(first.parameters, settings.model_ramp),
      driver_tool_(tool_inertias({}, arm_)),
      evaluator_(arm_),
      driver_(arm_.urdf),
      measurement_(arm_, limits_.speed),
      presliding_(evaluator_.presliding()),
      drivers_presliding_(presliding_),
      observer_(arm_, evaluator_, arm_.tool),
      reflex_(arm_),
      reference_(limits_.speed, settings.reference_timeout),
      watchdog_(arm_.unit, limits_.velocity_mismatch, measured()),
      driver_load_(arm_, limits_),
      lateness_(limits_.effort) {}

void Controller::set_reflex(const ReflexSettings& settings) {
  const std::lock_guard lock(writers_);
  reflex_.set(settings);
}

void Controller::set_driver_tool(const Tool& tool) {
  const std::lock_guard lock(writers_);
  driver_tool_.post(tool_inertias(tool, arm_));
}

bool Controller::start(const State& state) noexcept {
  const Joints& position = state.position;
  measurement_.start(state);
  fault_ = position.allFinite() ? blame(Cause::speed, measured().velocity.abs() > limits_.speed)
                                : Fault{Cause::states_invalid};
  if (fault()) {
    return false;
  }
  // An arm that starts beyond a limit is held there, and not pulled in.
  lower_ = arm_.lower.min(position - limits_.reference_distance * (position < arm_.lower).cast<double>());
  upper_ = arm_.upper.max(position + limits_.reference_distance * (position > arm_.upper).cast<double>());
  watchdog_ = Watchdog(arm_.unit, limits_.velocity_mismatch, measured());
  evaluator_.place(position);
  observer_.start();
  reflex_.clear();
  firmness_ = 1;
  state_age_ = 0;
  silence_ = 2 * settings_.reference_timeout;
  reference_.restart(position);
  driver_load_.start();
  lateness_.start();
  clearing_ = false;
  setpoint_.rest_at(position);
  activity_ = Activity::holding;
  blend_.finish();
  command_ = {wanted_effort(true), position};
  fault_ = command_.effort.allFinite() ? Fault{} : Fault{Cause::torque_invalid};
  return !fault();
}

bool Controller::update(const State& state, const Motion& reference, double seconds) noexcept {
  if (!(seconds > 0)) {
    return true;
  }
  lead_ = settings_.reference_lead * std::min(seconds, kLongestStep);
  state_age_ += seconds;
  if (measurement_.take(state, state_age_)) {
    evaluator_.place(measured().position);
    if (!fault().hands_over()) {
      observe_drives(state.effort, state_age_);
    }
    if (!fault().hands_over()) {
      blend_.collect(activity() == Activity::floating);
      feel(state.effort, state_age_);
    }
    if (!fault().hands_over()) {
      aim(reference, state_age_);
      supervise(state_age_);
    }
    state_age_ = 0;
  } else if (!fault().hands_over()) {
    if (state_age_ <= settings_.state_timeout) {
      return true;  // the last command stands
    }
    trip({Cause::states_invalid});
  }
  if (!fault()) {
    blend_.advance(seconds);
    firmness_ = std::min(firmness_ + seconds / settings_.model_ramp, 1.0);
  }
  const bool handing_over = fault().hands_over();
  const bool reached = send(wanted_effort(handing_over), std::min(seconds, kLongestStep));
  return !(handing_over && reached);
}

Setpoint Controller::braking() const noexcept {
  // A velocity that is in doubt may have the wrong sign.
  const bool doubted = fault().cause == Cause::states_disagree || fault().cause == Cause::swings;
  const Joints velocity = clip(measured().velocity, limits_.speed * (doubted ? 0 : kOverspeed));
  const Joints lower = lower_.min(measured().position);
  const Joints upper = upper_.max(measured().position);
  const Joints position = (measured().position + state_age_ * velocity).max(lower).min(upper);
  Setpoint setpoint;
  const Joints& turns = measurement_.turns();
  setpoint.brake(position - turns, velocity, lower - turns, upper - turns);
  return setpoint;
}

// Compare what the drives have done with the last command.
void Controller::observe_drives(const Joints& effort, double seconds) {
  const Joints sent = command_.effort + drivers_torque_;
  const Status& status = blend_.now().status;
  const Joints expected =
      status.effort_without_gravity ? sent - evaluator_.bodies().gravity(arm_.urdf) : sent;
  if (activity() == Activity::floating) {
    evaluator_.start(drivers_presliding_, measured().velocity);
    const Joints friction = drivers_friction(
        evaluator_.torque(blend_.now(), drivers_presliding_, measured().velocity, measured().acceleration));
    driver_load_.observe(effort, expected + friction, status, seconds);
    lateness_.start();
    return;
  }
  if (settings_.commands_position) {  // the driver answers that with a torque of its own
    return;
  }
  const Joints surplus = driver_load_.observe(effort, expected, status, seconds);
  if (lateness_.add(sent, planned_, surplus, seconds)) {
    const Joints astray = measured().velocity - setpoint_.now().velocity;
    if (lateness_.check(evaluator_.momentum(blend_.now(), astray),
                        (measured().velocity / arm_.unit).abs().maxCoeff())) {
      trip({Cause::commands_late});
    }
  }
}

// A hand may push a floating arm as it likes. An arm that is held after a fault still gives way to a hit.
void Controller::feel(const Joints& effort, double seconds) {
  const Joints sent = (command_.effort + drivers_torque_) * (settings_.commands_position ? kNothing : 1);
  if (activity() == Activity::floating) {
    observer_.start();
    return;
  }
  const bool feels = observer_.update(evaluator_, blend_.goal(), measurement_, effort, sent, seconds);
  numb_.store(!feels, std::memory_order_relaxed);
  if (reflex_.phase() != Reflex::Phase::idle) {
    return;
  }
  if (const Fault hit = reflex_.check(observer_, blend_.goal().status.standing != Standing::unproven)) {
    trip(hit);
    const Joints& here = measured().position;
    if (!fault().hands_over()) {
      setpoint_.rest_at(here);
      setpoint_.advance(at_rest((here + reflex_.way()).max(lower_.min(here)).min(upper_.max(here))), true, 0);
      evaluator_.start(presliding_, 0 * here);
      firmness_ = kSoft;
      watchdog_.allow_jump(here);
    }
  }
}

// What the setpoint does while a fault stands.
void Controller::react(double seconds) {
  if (reflex_.is_free(observer_, seconds)) {
    brake(setpoint_.now().position);
  }
  if (reflex_.phase() == Reflex::Phase::floating) {
    let_float();
  } else {
    setpoint_.advance(setpoint_.target(), false, seconds);
  }
}

void Controller::let_float() {
  setpoint_.rest_at(measured().position);
  activity_ = Activity::floating;
}

void Controller::aim(const Motion& reference, double seconds) {
  if (clearing_.load(std::memory_order_relaxed) && clearing_.exchange(false)) {
    fault_ = Fault{};
    if (reflex_.phase() != Reflex::Phase::idle) {
      reflex_.clear();
      reference_.restart(setpoint_.target().position);
      activity_ = Activity::holding;
    }
  }
  const Joints before = setpoint_.now().position;
  const Joints step = shortest(reference.position - reference_.meant().position, measurement_.turning());
  reference_.wait(seconds);
  if (fault()) {
    react(seconds);
  } else if (step.allFinite()) {
    const Motion point{reference.position, reference.velocity.isFinite().select(reference.velocity, 0),
                       reference.acceleration.isFinite().select(reference.acceleration, 0)};
    follow(reference_.take(point, step), step, seconds);
  } else {
    go_without(seconds);
  }
  if (activity() == Activity::floating) {
    // Friction that the model remembers would push the arm along.
    evaluator_.start(presliding_, setpoint_.now().velocity);
  } else {
    evaluator_.travel(presliding_, setpoint_.now().position - before);
  }
}

void Controller::follow(Reference::News news, const Joints& step, double seconds) {
  silence_ = 0;
  activity_.store(Activity::following, std::memory_order_relaxed);
  const Motion& last = setpoint_.target();
  if (news == Reference::News::none) {
    if (reference_.is_old() && (last.velocity != 0).any()) {
      brake(setpoint_.now().position);
    }
    go_on(seconds);
    return;
  }
  Motion target = reference_.meant();
  const Joints speed = kSplineSpeed * limits_.speed;
  const Joints inside = target.position.max(lower_).min(upper_);
  trip(blame(Cause::reference_outside,
             (target.position - inside).abs() > kSplineTravel * arm_.unit || target.velocity.abs() > speed));
  target.position = inside;
  // After a stop the reference may go on from its own last point, or from where the arm has come to rest.
  const Joints leap = (target.position - last.position).abs() - seconds * speed;
  trip(blame(Cause::reference_jumps, leap.min(step.abs() - seconds * speed) > limits_.reference_distance));
  if (fault()) {
    return;
  }
  if (news ==
      Reference::News::stops_dead) {  // going back to that point would be a motion that no one planned
    brake(setpoint_.now().position);
    go_on(seconds);
  } else {
    const Joints surprise = target.velocity - last.velocity - seconds * target.acceleration;
    setpoint_.advance(target, (leap > 0 || surprise.abs() > kCornerShare * limits_.speed).any(), seconds);
  }
}

// The controller in front may run more slowly, so its last motion goes on for a while.
void Controller::go_on(double seconds) {
  Motion target = setpoint_.target();
  const Joints lower = lower_.min(target.position);
  const Joints upper = upper_.max(target.position);
  target.position = (target.position + seconds * target.velocity).max(lower).min(upper);
  setpoint_.advance(target, false, seconds);
}

void Controller::go_without(double seconds) {
  silence_ += seconds;
  if (silence_ <= settings_.reference_timeout) {
    go_on(seconds);
    return;
  }
  if ((setpoint_.target().velocity.abs() > kRestingShare * limits_.speed).any()) {
    trip({Cause::reference_lost});
  } else if (may_float_) {
    let_float();
  } else {
    setpoint_.advance(at_rest(setpoint_.target().position), false, seconds);
    activity_ = Activity::holding;
  }
  reference_.restart(setpoint_.target().position);
}

void Controller::brake(const Joints& position) {
  setpoint_.brake(position, setpoint_.now().velocity, lower_.min(position), upper_.max(position));
}

void Controller::supervise(double seconds) {
  const Motion& goal = setpoint_.now();
  // A hand may swing a floating arm as it likes.
  const bool floating = activity() == Activity::floating;
  const bool held = fault() && reflex_.phase() == Reflex::Phase::idle;  // a soft arm need not come to rest
  trip(watchdog_.check(measured(), floating ? measured() : goal, seconds, held));
  if (floating) {
    trip(unsupported_);
    trip(driver_load_.check(measured().velocity, seconds));
  }
  trip(blame(Cause::speed, measured().velocity.abs() > kOverspeed * limits_.speed));
  trip(blame(Cause::tracking, (goal.position - measured().position).abs() > limits_.tracking_error));
}

// The first fault stays, unless a later one ends the holding or the floating.
void Controller::trip(Fault fault) {
  if (!fault || (this->fault() && !fault.hands_over() && activity() != Activity::floating)) {
    return;
  }
  reflex_.hold();
  // Without stiffness of its own or the driver's, it has nothing to hold the arm with.
  fault.unheld = may_float_ && !settings_.commands_position;
  fault_ = fault;
  activity_ = Activity::holding;
  if (fault.hands_over()) {
    setpoint_.rest_at(measured().position);
  } else {
    brake(measured().position);
  }
  reference_.restart(setpoint_.target().position);
}

Joints Controller::drivers_friction(const Torque& torque) const {
  return limits_.viscous_share * torque.viscous + limits_.coulomb_share * torque.dry;
}

Joints Controller::wanted_effort(bool support_only) {
  const Motion& goal = setpoint_.now();
  if (support_only) {
    evaluator_.start(presliding_, goal.velocity);
  }
  const Torque& torque = evaluator_.torque(blend_.now(), presliding_, goal.velocity, goal.acceleration);
  planned_ = torque.whole;
  drivers_torque_ = drivers_friction(torque);
  Joints urdf = torque.urdf;
  if (blend_.now().gravity != arm_.gravity) {  // the tilt is learned too, so it is under the same cap
    urdf += evaluator_.bodies().gravity(arm_.urdf) - torque.weight;
  }
  const Joints departure = torque.whole - drivers_torque_ - urdf;
  Joints effort = urdf + clip(departure, limits_.departure);
  unsupported_ =
      blame(Cause::unsupported, departure.abs() > limits_.departure || effort.abs() > limits_.effort);
  if (!support_only) {
    effort += firmness_ * limits_.stiffness * (goal.position - lead_ * goal.velocity - measured().position) +
              limits_.damping * (goal.velocity - lead_ * goal.acceleration - measured().velocity);
  }
  if (!(effort + torque.whole).allFinite()) {
    return effort + torque.whole;
  }
  // The limit holds both for the command and for its sum with what the driver adds.
  effort = clip(effort, limits_.effort);
  if (settings_.driver_adds_gravity) {
    driver_tool_.collect();
    driver_ = blend_.now().driver + driver_tool_.held();
    const Joints gravity = evaluator_.bodies().gravity(driver_);
    drivers_torque_ += gravity;
    driver_ = blend_.now().payload - driver_tool_.held();
    effort =
        clip(effort - gravity - driver_load_.carried(evaluator_.bodies().gravity(driver_)), limits_.effort);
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
