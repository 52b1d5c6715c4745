// A momentum observer on the learned model: what does the world put on the arm?
#pragma once

#include "probdyn/dead_efforts.hpp"
#include "probdyn/effort_lag.hpp"
#include "probdyn/evaluator.hpp"
#include "probdyn/measurement.hpp"
#include "probdyn/wrench.hpp"

namespace probdyn {

/// The external torque, and how far it may be from zero while nothing touches the arm.
struct External {
  Joints torque;
  Joints level;         // the same, more smoothly
  Joints noise, error;  // the variances of its quick and its slow part
  Joints least, most;   // between these lies what the friction of resting joints can hold

  /// Return the variance of the torque, with what friction can hold as if that were noise.
  [[nodiscard]] Joints variance() const { return noise + error + (most - least).square() * (1.0 / 12); }

  /// Return the part of a torque that friction cannot hold.
  [[nodiscard]] Joints beyond_friction(const Joints& values) const {
    return values - values.max(least).min(most);
  }

  /// Return by how many stds the level is more than an untouched arm would show. It has half the noise at
  /// most.
  [[nodiscard]] double level_distance() const {
    return std::sqrt((beyond_friction(level).square() / (noise / 2 + error)).sum());
  }
};

/// As the Python package's `monitor/observer.py`, it low-passes the model's torque for the differences of the
/// velocities. Only the constructor allocates.
class Observer {
 public:
  /// The wrench is that on the link `frame`. Throws `Refusal`.
  Observer(const Arm& arm, const Evaluator& evaluator, const std::string& frame);

  /// Take the next state as the first.
  void start();

  /// Take the next state, with the evaluator in its pose. `effort` is in the driver's units.
  ///
  /// If an effort is dead, the torque that was `sent` stands in. Returns false if that is NaN too.
  bool update(Evaluator& evaluator, const Parameters& parameters, const Measurement& arm,
              const Joints& effort, const Joints& sent, double seconds);

  /// Take it that nothing touches the arm now. What is felt becomes a load on the tool, and new zeros.
  void tare(Evaluator& evaluator, const Parameters& parameters);

  /// Whether the filters have forgotten how they started.
  [[nodiscard]] bool has_settled() const;

  /// The first joint whose effort is dead, or -1.
  [[nodiscard]] int dead() const { return dead_; }

  [[nodiscard]] const External& external() const { return external_; }
  [[nodiscard]] const WrenchFilter& wrench() const { return wrench_; }

 private:
  void follow_loads(const Parameters& parameters, double seconds);
  void weigh_error(Evaluator& evaluator, const Sensing& sensing, const Torque& torque, const Joints& position,
                   double seconds);
  Joints residual(Evaluator& evaluator, const Parameters& parameters, const Joints& predicted,
                  const Torque& torque, const Joints& position, const Joints& effort, const Joints& sent,
                  double seconds);
  Joints without_declared_change(Evaluator& evaluator, double lag, double seconds);

  Inertias urdf_;
  Joints unit_, continuous_;
  int tool_;
  Eigen::Vector3d tip_, down_;
  double usual_force_;
  Presliding presliding_;
  DeadEfforts efforts_;
  EffortLag lag_;
  WrenchFilter wrench_;
  External external_;
  int dead_ = -1;
  double age_ = 0;  // s since the start

  Joints velocity_, measured_;     // through the first low-pass
  Joints residual_, urdf_torque_;  // through the second
  Joints lately_, band_;           // the model's torque and friction's band, lately
  Joints mean_;                    // of the external torque, for a tare
  Inertias payload_, change_;      // the model's load, and what that had before the last declared one
  Joints changed_;                 // the torque of `change_`
  double declaration_ = kNothing, notice_ = 0;
  Inertias tared_load_, tare_doubt_;  // and one std of what the tare could not see of it
  Joints zeros_;
  double mass_at_tare_ = 0;
  bool has_tared_load_ = false;
};

}  // namespace probdyn
