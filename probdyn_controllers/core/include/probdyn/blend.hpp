// The parameters that the controller acts on. They move from one snapshot to the next along a ramp.
#pragma once

#include <algorithm>

#include "probdyn/mailbox.hpp"
#include "probdyn/snapshot.hpp"

namespace probdyn {

/// One thread may `post`, while the real-time thread does all else.
class Blend {
 public:
  Blend(const Parameters& first, double ramp) : posted_(first), goal_(first), now_(first), ramp_(ramp) {}

  void post(const Parameters& goal) { posted_.post(goal); }

  /// Move towards the newest parameters.
  ///
  /// A hand can pass for a load, and a `floating` arm that carried it would have no feedback to stop it. So
  /// that arm takes only its first proven model, and a load that the user has declared.
  void advance(double seconds, bool floating) noexcept {
    waiting_ = posted_.collect() || waiting_;
    if (waiting_ && (!floating || is_vouched_for(posted_.held()))) {
      goal_ = posted_.held();
      time_left_ = ramp_;
      waiting_ = false;
    }
    if (time_left_ > 0) {
      const double share = std::min(seconds / time_left_, 1.0);
      now_.learned += share * (goal_.learned - now_.learned);
      now_.payload += share * (goal_.payload - now_.payload);
      now_.driver += share * (goal_.driver - now_.driver);
      now_.drives += share * (goal_.drives - now_.drives);
      now_.status = goal_.status;
      time_left_ -= seconds;
    }
  }

  /// Take the newest parameters at once.
  void finish() noexcept { advance(ramp_, false); }

  [[nodiscard]] const Parameters& now() const noexcept { return now_; }

 private:
  [[nodiscard]] bool is_vouched_for(const Parameters& other) const noexcept {
    const Status& theirs = other.status;
    return (theirs.declaration != 0 && theirs.declaration != goal_.status.declaration) ||
           (goal_.status.standing == Standing::unproven && theirs.standing != Standing::unproven);
  }

  Mailbox<Parameters> posted_;
  Parameters goal_, now_;
  double ramp_;
  double time_left_ = 0;
  bool waiting_ = false;
};

}  // namespace probdyn
