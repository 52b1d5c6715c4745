#include "probdyn/observer.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <utility>

namespace probdyn {
namespace {

// Time constants, in s. The first two are all that delays the torque and the wrench.
constexpr double kPrefilter = 0.002;
constexpr double kFast = 0.003;
// In place of kFast without a velocity: differenced twice, a stamp's jitter looks like a hit.
constexpr double kDifferenced = 0.012;
constexpr double kLevel = 0.02;
constexpr double kSlow = 0.15;
constexpr double kNoiseMemory = 0.5;
constexpr double kSettling = 3 * kLevel;

// The shares by which the model may be wrong, as in the Python package's `monitor/tuning.py`.
constexpr double kGainError = 0.01;
constexpr double kChangeError = 0.07;
constexpr double kFrictionError = 0.1;
constexpr double kOutlier = 3;   // stds
constexpr double kNotice = 3;    // s after its declaration within which a load may change
constexpr double kReach = 0.12;  // m; how far from the tip a load's centre usually is

}  // namespace

Observer::Observer(const Arm& arm, const Evaluator& evaluator, const std::string& frame)
    : urdf_(arm.urdf),
      unit_(arm.unit),
      continuous_(arm.continuous),
      tool_(arm.links.at(arm.tool).body),
      tip_(arm.tip),
      down_(arm.gravity.normalized()),
      usual_force_(arm.usual_force),
      presliding_(evaluator.presliding()),
      efforts_(arm.unit),
      lag_(arm.unit.size()),
      wrench_(arm, frame),
      payload_(0 * urdf_),
      change_(payload_),
      tared_load_(payload_),
      tare_doubt_(payload_),
      zeros_(0 * unit_) {
  start();
}

void Observer::start() {
  age_ = 0;
  efforts_.start();
  wrench_.start();
  residual_ = band_ = mean_ = changed_ = 0 * unit_;
  external_ = {residual_, residual_, residual_, residual_, residual_, residual_};
}

bool Observer::has_settled() const { return age_ > kSettling; }

bool Observer::update(Evaluator& evaluator, const Parameters& parameters, const Measurement& arm,
                      const Joints& effort, const Joints& sent, double seconds) {
  const Sensing& sensing = parameters.sensing;
  follow_loads(parameters, seconds);
  if (age_ == 0) {
    velocity_ = arm.now().velocity;
    evaluator.start(presliding_, velocity_);
  }
  const Joints change = low_pass(kPrefilter, seconds) * (arm.now().velocity - velocity_);
  velocity_ += change;
  evaluator.travel(presliding_, arm.moved());
  const Torque& torque = evaluator.torque(parameters, presliding_, velocity_, change * (1 / seconds));
  Joints predicted = torque.whole + zeros_;
  if (has_tared_load_) {
    predicted += evaluator.bodies().torque(tared_load_);
  }
  if (age_ == 0) {
    lag_.start(predicted);
    urdf_torque_ = lately_ = torque.urdf;
    external_.noise = sensing.noise;
  }
  weigh_error(evaluator, sensing, torque, arm.now().position, seconds);
  const Joints found =
      residual(evaluator, parameters, predicted, torque, arm.now().position, effort, sent, seconds);
  if (!found.allFinite()) {
    age_ = 0;
    return false;
  }
  const double fast = arm.has_velocity() ? kFast : kDifferenced;
  residual_ += (age_ == 0 ? 1 : low_pass(fast, seconds)) * (found - residual_);
  age_ += seconds;

  External& outside = external_;
  outside.torque = notice_ > 0
                       ? without_declared_change(evaluator, fast + sensing.delay + sensing.smoothing, seconds)
                       : residual_;
  outside.level += low_pass(kLevel, seconds) * (outside.torque - outside.level);
  mean_ += low_pass(std::min(kSlow, age_), seconds) * (outside.torque - mean_);
  const Joints square = (outside.torque - outside.level).square();
  outside.noise += low_pass(kNoiseMemory, seconds) *
                   (square.min(kOutlier * kOutlier * (outside.noise + outside.error)) - outside.noise);
  wrench_.update(evaluator.bodies(), outside.torque, outside.variance());
  return true;
}

// A tared load goes once the estimator has one in its place.
void Observer::follow_loads(const Parameters& parameters, double seconds) {
  const double declaration = parameters.status.declaration;
  const bool is_declared = declaration != declaration_ && declaration != 0 && std::isfinite(declaration_);
  notice_ = std::max(notice_ - seconds, 0.0);
  if (is_declared) {
    change_ = payload_ + tared_load_ - parameters.payload;
    changed_ = 0;
    notice_ = kNotice;
  }
  declaration_ = declaration;
  payload_ = parameters.payload;
  if (has_tared_load_ &&
      (is_declared || (payload_(0, tool_) - mass_at_tare_) / tared_load_(0, tool_) > 0.5)) {
    tared_load_.setZero();
    has_tared_load_ = false;
  }
}

void Observer::weigh_error(Evaluator& evaluator, const Sensing& sensing, const Torque& torque,
                           const Joints& position, double seconds) {
  const double slow = low_pass(kSlow, seconds);
  lately_ += slow * (urdf_torque_ - lately_);
  const Joints from_middle = shortest(position - (sensing.low + sensing.high) / 2, continuous_);
  const double far = ((from_middle.abs() - (sensing.high - sensing.low) / 2) / unit_).maxCoeff();
  const Joints friction = torque.dry + torque.viscous;
  external_.error = sensing.error + std::clamp(far, 0.0, 1.0) * sensing.far_error +
                    (kGainError * torque.whole).square() +
                    (kChangeError * (urdf_torque_ - lately_)).square() + (kFrictionError * friction).square();
  if (has_tared_load_) {
    external_.error += evaluator.bodies().torque(tare_doubt_).square();
  }
  // A lagging effort still shows the friction of a moment ago.
  const Joints band = evaluator.friction_band(sensing, velocity_);
  band_ = band.max(band_ + low_pass(kLevel + sensing.delay + sensing.smoothing, seconds) * (band - band_));
  const Joints used = clip(torque.dry, band_);
  external_.least = used - band_;
  external_.most = used + band_;
}

// Return the model's torque less the drives', which is what the world adds.
Joints Observer::residual(Evaluator& evaluator, const Parameters& parameters, const Joints& predicted,
                          const Torque& torque, const Joints& position, const Joints& effort,
                          const Joints& sent, double seconds) {
  const Status& status = parameters.status;
  const Joints rate = (torque.urdf - urdf_torque_) * (1 / (kLevel + seconds));
  urdf_torque_ += seconds * rate;
  Joints expected = lag_.respond(parameters.sensing, predicted, seconds) + parameters.sensing.lead * rate;
  if (status.effort_without_gravity) {
    expected -= evaluator.bodies().gravity(urdf_);
  }
  // A driver that has no effort may report zero. That is a measurement only where the model allows it.
  Joints given = effort * status.effort_scale;
  if ((given == 0).any()) {
    const Joints spread = kOutlier * (external_.noise + external_.error).sqrt();
    given = (given == 0 && external_.beyond_friction(expected).abs() > spread).select(kNothing, given);
  }
  const bool was_dead = std::exchange(dead_, efforts_.check(given, position, seconds)) >= 0;
  const Joints& measured = dead_ < 0 ? efforts_.last() : sent;
  if (age_ == 0 || was_dead != (dead_ >= 0)) {
    measured_ = measured;
  }
  measured_ += low_pass(kPrefilter, seconds) * (measured - measured_);
  return (dead_ < 0 ? expected : predicted) - measured_;
}

// For a while after a declaration, the tool may hold the old load, the new one or anything between them.
Joints Observer::without_declared_change(Evaluator& evaluator, double lag, double seconds) {
  const double share = (changed_ == 0).all() ? 1 : low_pass(lag, seconds);
  changed_ += share * (evaluator.bodies().torque(change_) - changed_);
  const Joints weighted = changed_ / external_.variance();
  const double left = -(weighted * residual_).sum() / (weighted * changed_).sum();
  return left > 0 ? Joints(residual_ + std::min(left, 1.0) * changed_) : residual_;
}

void Observer::tare(Evaluator& evaluator, const Parameters& parameters) {
  // The columns are the weights of a usual load's mass and first moments, each of one std.
  Eigen::Matrix4d load = kReach * Eigen::Matrix4d::Identity();
  load.col(0) << 1, tip_;
  load *= usual_force_ / 10;
  Eigen::Matrix<double, Eigen::Dynamic, 4, Eigen::ColMajor, kMostJoints> columns(unit_.size(), 4);
  const Joints before = evaluator.bodies().gravity(tared_load_, parameters.gravity);
  for (int index = 0; index < 4; ++index) {
    tared_load_.col(tool_).head<4>() = load.col(index);
    columns.col(index) = evaluator.bodies().gravity(tared_load_, parameters.gravity);
  }
  // What the friction of a resting joint holds will be gone once it moves, so that is left in.
  const Joints felt = before + zeros_ - mean_ + (external_.least + external_.most) / 2;
  const Joints weight = 1 / (external_.error + band_.square() / 3);
  const Eigen::Matrix4d precision =
      Eigen::Matrix4d::Identity() + columns.transpose().lazyProduct(weight.matrix().asDiagonal() * columns);
  const Eigen::Vector4d found =
      precision.llt().solve(columns.transpose().lazyProduct((weight * felt).matrix()));
  tared_load_.col(tool_).head<4>() = load * found;
  // One pose does not show how high the load's centre is.
  tare_doubt_.col(tool_).segment<3>(1) =
      kReach * tared_load_(0, tool_) * (evaluator.bodies().rotation(tool_).transpose() * down_);
  const Joints left = felt - columns.lazyProduct(found).array();
  const Joints zeros = left - clip(left * (1 - weight * external_.error), band_);
  const Joints step = felt - left + zeros - before - zeros_;
  zeros_ = zeros;
  has_tared_load_ = true;
  mass_at_tare_ = parameters.payload(0, tool_);
  lag_.shift(step);
  for (Joints* each : {&residual_, &external_.torque, &external_.level, &mean_}) {
    *each += step;
  }
}

}  // namespace probdyn
