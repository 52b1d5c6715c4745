// When has the arm hit something, and which way should it give? The Python package's `control/reflex.py`
// gives the reasons.
#pragma once

#include "probdyn/fault.hpp"
#include "probdyn/mailbox.hpp"
#include "probdyn/observer.hpp"
#include "probdyn/settings.hpp"

namespace probdyn {

/// One thread may `set`, while the real-time thread does all else.
class Reflex {
 public:
  /// `pushing` lasts until the force has gone. Only a reaction that asks for it then leads to `floating`.
  enum class Phase : std::uint8_t { idle, pushing, holding, floating };

  explicit Reflex(const Arm& arm);

  /// Throws `Refusal`.
  void set(const ReflexSettings& settings);

  /// Return a fault if a threshold has been passed, and then begin to react. Only a `proven` model may float.
  Fault check(const Observer& observer, bool proven);

  /// The travel by which the setpoint gives way at most.
  [[nodiscard]] const Joints& way() const { return way_; }

  /// Move on by some seconds, and return whether the setpoint should stop giving way just now.
  bool is_free(const Observer& observer, double seconds);

  /// Stop floating.
  void hold() { phase_ = phase_ == Phase::floating ? Phase::holding : phase_; }

  /// Watch for the next hit.
  void clear() { phase_ = Phase::idle; }

  [[nodiscard]] Phase phase() const { return phase_; }

 private:
  struct Thresholds {
    double force = 0;
    Joints torque;
    bool is_force_given = false;
    Joints is_torque_given;  // 1 or 0
    Reaction reaction = Reaction::hold;
  };

  [[nodiscard]] Thresholds thresholds(const ReflexSettings& settings) const;

  Joints unit_, reach_;
  Eigen::Vector3d down_;
  double usual_force_;
  Mailbox<Thresholds> thresholds_;
  Phase phase_ = Phase::idle;
  Reaction reaction_ = Reaction::hold;
  Joints way_;
  double push_ = 0;  // the external torque along that, at the hit
  double age_ = 0;
};

}  // namespace probdyn
