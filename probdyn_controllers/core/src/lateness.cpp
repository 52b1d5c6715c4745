#include "probdyn/lateness.hpp"

#include <algorithm>
#include <array>

namespace probdyn {
namespace {

constexpr double kTick = 0.0099;
constexpr std::array<int, 8> kDelays = {4, 5, 6, 8, 10, 12, 15, 20};
constexpr double kNoticeable = 0.005;
constexpr double kWell = 0.005;
constexpr double kBetter = 0.25;
constexpr double kMoving = 0.1;

// Return the sum of the columns' variances.
template <typename Table>
double variance(const Table& table) {
  return table.square().colwise().mean().sum() - table.colwise().mean().square().sum();
}

template <typename Values>
void push(Eigen::ArrayXXd& ticks, const Values& newest, bool fill) {
  for (Eigen::Index row = 0; row < ticks.rows(); ++row) {
    if (fill || row + 1 == ticks.rows()) {
      ticks.row(row) = newest.transpose();
    } else {
      ticks.row(row) = ticks.row(row + 1);
    }
  }
}

}  // namespace

Lateness::Lateness(const Joints& limit)
    : limit_(limit),
      momentum_(0 * limit),
      sums_(Eigen::ArrayXXd::Zero(limit.size(), 3)),
      sent_(kWindow + kLongestDelay, limit.size()),
      planned_(kWindow, limit.size()),
      surplus_(kWindow, limit.size()),
      astray_(kWindow, limit.size()) {}

void Lateness::start() {
  sums_ = 0;
  seconds_ = 0;
  first_ = true;
}

bool Lateness::add(const Joints& sent, const Joints& planned, const Joints& surplus, double seconds) {
  sums_.col(0) += seconds * sent;
  sums_.col(1) += seconds * planned;
  sums_.col(2) += seconds * surplus;
  seconds_ += seconds;
  return seconds_ >= kTick;
}

bool Lateness::check(const Joints& momentum, double speed) {
  const Joints scale = 1 / (seconds_ * limit_);
  if (first_) {
    momentum_ = momentum;
  }
  push(sent_, sums_.col(0) * scale, first_);
  push(planned_, sums_.col(1) * scale, first_);
  push(surplus_, sums_.col(2) * scale, first_);
  push(astray_, (momentum - momentum_) * scale, first_);
  momentum_ = momentum;
  start();
  first_ = false;
  return is_late(speed > kMoving);
}

bool Lateness::is_late(bool moving) const {
  const Window by_motion = planned_ + astray_;
  const bool has_efforts = surplus_.allFinite();
  const Window given = has_efforts ? Window(sent_.bottomRows<kWindow>() + surplus_) : by_motion;
  double on_time = error_on_time(given);
  if (!has_efforts) {
    on_time = moving ? std::min(on_time, variance(Window(astray_))) : 0;
  }
  if (!(on_time >= kNoticeable * kNoticeable)) {
    return false;
  }
  Hypothesis best;
  double least = on_time;
  for (const int delay : kDelays) {
    for (int onset = -delay; onset < kWindow - 2; ++onset) {
      if (const double found = error(given, {delay, onset}); found < least) {
        least = found;
        best = {delay, onset};
      }
    }
  }
  return least <= std::min(kBetter * on_time, kWell * kWell) &&
         error(by_motion, best) < error_on_time(by_motion);
}

double Lateness::error(const Window& given, Hypothesis hypothesis) const {
  Window left = given;
  for (int tick = 0; tick < kWindow; ++tick) {
    left.row(tick) -=
        sent_.row(kLongestDelay + std::min(tick, std::max(tick - hypothesis.delay, hypothesis.onset)));
  }
  return variance(left);
}

double Lateness::error_on_time(const Window& given) const {
  return std::min(error(given, {0}), error(given, {1}));
}

}  // namespace probdyn
