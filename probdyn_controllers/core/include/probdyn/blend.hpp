// The parameters that are acted on. They move from one snapshot to the next along a ramp.
#pragma once

#include <algorithm>
#include <mutex>

#include "probdyn/mailbox.hpp"
#include "probdyn/snapshot.hpp"

namespace probdyn {

/// Any thread may `post`, while the real-time thread does all else.
class Blend {
 public:
  Blend(const Parameters& first, double ramp)
      : standing_(first.status.standing), posted_(first), goal_(first), now_(first), ramp_(ramp) {}

  /// Throws `Refusal` if the snapshot is not of this arm, or is less proven than the last.
  void post(const Arm& arm, const Snapshot& snapshot) {
    static const std::array<std::string, 3> kLacks = {"is not yet proven", "has seen little motion yet",
                                                      "is not yet checked against the arm"};
    check_same_arm(arm, snapshot.arm);
    const std::lock_guard lock(writers_);
    const Standing standing = snapshot.parameters.status.standing;
    if (standing < standing_) {
      throw Refusal("the estimator's model " + kLacks.at(static_cast<std::size_t>(standing)) +
                    ", so the last one stays");
    }
    standing_ = standing;
    posted_.post(snapshot.parameters);
  }

  /// Make the newest parameters the goal.
  ///
  /// A hand can pass for a load, and an arm that is `led` by one would then carry it, with no feedback to
  /// stop it. So that arm takes only its first proven model, and a load that the user has declared.
  void collect(bool led) noexcept {
    waiting_ = posted_.collect() || waiting_;
    if (waiting_ && (!led || is_vouched_for(posted_.held()))) {
      goal_ = posted_.held();
      time_left_ = ramp_;
      waiting_ = false;
    }
  }

  /// Move towards the goal.
  void advance(double seconds) noexcept {
    if (time_left_ > 0) {
      const double share = std::min(seconds / time_left_, 1.0);
      now_.learned += share * (goal_.learned - now_.learned);
      now_.payload += share * (goal_.payload - now_.payload);
      now_.driver += share * (goal_.driver - now_.driver);
      now_.drives += share * (goal_.drives - now_.drives);
      now_.gravity += share * (goal_.gravity - now_.gravity);
      now_.status = goal_.status;
      time_left_ -= seconds;
    }
  }

  /// Take the newest parameters at once.
  void finish() noexcept {
    collect(false);
    advance(ramp_);
  }

  [[nodiscard]] const Parameters& goal() const noexcept { return goal_; }
  [[nodiscard]] const Parameters& now() const noexcept { return now_; }

 private:
  [[nodiscard]] bool is_vouched_for(const Parameters& other) const noexcept {
    const Status& theirs = other.status;
    return (theirs.declaration != 0 && theirs.declaration != goal_.status.declaration) ||
           (goal_.status.standing == Standing::unproven && theirs.standing != Standing::unproven);
  }

  std::mutex writers_;  // the real-time thread never takes it
  Standing standing_;   // of the last snapshot that was posted
  Mailbox<Parameters> posted_;
  Parameters goal_, now_;
  double ramp_;
  double time_left_ = 0;
  bool waiting_ = false;
};

}  // namespace probdyn
