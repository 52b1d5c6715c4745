// Why the controller no longer follows its reference, or the force sensor has no wrench.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace probdyn {

enum class Cause : std::uint8_t {
  none,
  // After these the arm is held.
  speed,
  tracking,
  reference_outside,
  reference_jumps,
  reference_lost,
  hit,
  joint_hit,
  // After these feedback cannot be trusted, and the controller hands over.
  states_invalid,
  states_repeat,
  states_disagree,
  swings,
  unrest,
  commands_late,
  driver_pushes,
  unsupported,
  torque_invalid,
  // After these the force sensor has no wrench.
  unproven,
  efforts_unknown,
  effort_dead,
  never_untouched,
};

/// It is small enough to pass between threads in one atomic step. `joint` is -1 if no one joint is to blame.
struct alignas(4) Fault {
  Cause cause = Cause::none;
  std::int8_t joint = -1;
  bool unheld = false;  // the controller cannot hold the arm, whatever the cause

  explicit operator bool() const { return cause != Cause::none; }
  [[nodiscard]] bool hands_over() const { return unheld || cause >= Cause::states_invalid; }
};

/// Return a fault for the first joint at which `wrong` (n) is true, or none.
template <typename Mask>
Fault blame(Cause cause, const Mask& wrong) {
  for (int joint = 0; joint < wrong.size(); ++joint) {
    if (wrong.coeff(joint)) {
      return {cause, static_cast<std::int8_t>(joint)};
    }
  }
  return {};
}

/// Return the fault in words. This allocates, so it is not for the real-time thread.
std::string describe(Fault fault, const std::vector<std::string>& joints);

}  // namespace probdyn
