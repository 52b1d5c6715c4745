#include "probdyn/force_sensor.hpp"

#include <algorithm>
#include <utility>

namespace probdyn {
namespace {

// The wrench fades in as the external torque goes from the first to the second distance from an untouched
// arm's, in stds. A model's errors have heavy tails, so it must also grow past a share of the usual force.
constexpr double kQuiet = 3;
constexpr double kFelt = 5;
constexpr double kLight = 0.1;

}  // namespace

ForceSensor::ForceSensor(const std::string& frame, double state_timeout, const Snapshot& first)
    : arm_(first.arm),
      frame_(frame.empty() ? arm_.tool : frame),
      state_timeout_(state_timeout),
      blend_(first.parameters, 0),
      evaluator_(arm_),
      measurement_(arm_, arm_.max_speed),
      observer_(arm_, evaluator_, frame_) {}

bool ForceSensor::start(const State& state) noexcept {
  blend_.collect(false);
  const Parameters& model = blend_.goal();
  if (model.status.standing == Standing::unproven) {
    return fail({Cause::unproven});
  }
  if (!model.sensing.is_known || !model.status.effort_scale.allFinite()) {
    return fail({Cause::efforts_unknown});
  }
  if (!state.position.allFinite()) {
    return fail({Cause::states_invalid});
  }
  if (const Fault dead = blame(Cause::effort_dead, !state.effort.isFinite())) {
    return fail(dead);
  }
  measurement_.start(scaled(state));
  observer_.start();
  wrench_.setZero();
  state_age_ = 0;
  taring_ = has_been_untouched_ = false;
  fault_ = Fault{};
  active_ = true;
  return true;
}

bool ForceSensor::update(const State& state, double seconds) noexcept {
  if (fault() || !(seconds > 0)) {
    return !fault();
  }
  state_age_ += seconds;
  if (!measurement_.take(scaled(state), state_age_)) {
    return state_age_ <= state_timeout_ || fail({Cause::states_invalid});
  }
  const bool followed = followed_.load(std::memory_order_relaxed);
  blend_.collect(followed);
  evaluator_.place(measurement_.now().position);
  if (!observer_.update(evaluator_, blend_.goal(), measurement_, state.effort, arm_.unit * kNothing,
                        std::exchange(state_age_, 0))) {
    const auto joint = static_cast<std::int8_t>(observer_.dead());
    return fail({joint < 0 ? Cause::torque_invalid : Cause::effort_dead, joint});
  }
  if (!observer_.has_settled()) {
    return true;
  }
  if (taring_.load(std::memory_order_relaxed) && taring_.exchange(false)) {
    observer_.tare(evaluator_, blend_.goal());
  }
  const External& external = observer_.external();
  const double share = std::clamp(std::min((external.level_distance() - kQuiet) / (kFelt - kQuiet),
                                           observer_.wrench().size() / (kLight * arm_.usual_force) - 1),
                                  0.0, 1.0);
  // A force that has been there all along may be a tool that the model lacks, or efforts in another unit.
  has_been_untouched_ = has_been_untouched_ || share == 0;
  if (followed && !has_been_untouched_) {
    return fail({Cause::never_untouched});
  }
  wrench_ = share > 0 ? Wrench(share * observer_.wrench().local()) : Wrench::Zero();
  return true;
}

State ForceSensor::scaled(const State& state) const {
  const Joints& scale = blend_.goal().sensing.position_scale;
  return {scale * state.position, scale * state.velocity, state.effort};
}

bool ForceSensor::fail(Fault fault) {
  fault_ = fault;
  wrench_.setConstant(kNothing);
  return false;
}

}  // namespace probdyn
