// The parameters that the controller acts on. They move from one snapshot to the next along a ramp.
#pragma once

#include <algorithm>

#include "probdyn/mailbox.hpp"
#include "probdyn/snapshot.hpp"

namespace probdyn {

/// One thread may `post`, while the real-time thread does all else.
class Blend {
 public:
  Blend(const Parameters& first, double ramp) : goals_(first), now_(first), ramp_(ramp) {}

  void post(const Parameters& goal) { goals_.post(goal); }

  /// Move towards the newest parameters.
  void advance(double seconds) noexcept {
    time_left_ = goals_.collect() ? ramp_ : time_left_;
    if (time_left_ > 0) {
      const Parameters& goal = goals_.held();
      const double share = std::min(seconds / time_left_, 1.0);
      now_.learned += share * (goal.learned - now_.learned);
      now_.driver += share * (goal.driver - now_.driver);
      now_.drives += share * (goal.drives - now_.drives);
      time_left_ -= seconds;
    }
  }

  /// Take the newest parameters at once.
  void finish() noexcept { advance(ramp_); }

  [[nodiscard]] const Parameters& now() const noexcept { return now_; }

 private:
  Mailbox<Parameters> goals_;
  Parameters now_;
  double ramp_;
  double time_left_ = 0;
};

}  // namespace probdyn
