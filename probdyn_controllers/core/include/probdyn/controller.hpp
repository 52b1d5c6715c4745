// A state and a reference go in, and a safe torque command comes out.
#pragma once

#include <atomic>
#include <mutex>

#include "probdyn/blend.hpp"
#include "probdyn/driver_load.hpp"
#include "probdyn/evaluator.hpp"
#include "probdyn/lateness.hpp"
#include "probdyn/reference.hpp"
#include "probdyn/reflex.hpp"
#include "probdyn/setpoint.hpp"
#include "probdyn/settings.hpp"
#include "probdyn/watchdog.hpp"

namespace probdyn {

/// `position` is the setpoint, for a driver that needs one beside the torque.
struct Command {
  Joints effort, position;
};

enum class Activity : std::uint8_t { inactive, floating, holding, following };

/// Feedback plus the learned torque, at the measured pose and the reference's velocity and acceleration.
///
/// `start` and `update` belong to the real-time thread. They allocate nothing and take no lock. Any other
/// thread may call the rest at the same time.
class Controller {
 public:
  /// Throws `Refusal`.
  Controller(const Settings& settings, const Snapshot& first);

  /// Blend over to a snapshot. Throws `Refusal` if it is of another arm or less proven, and the last one
  /// stays.
  void offer(const Snapshot& snapshot) { blend_.post(arm_, snapshot); }

  /// Take the tool that the driver has been told of. Throws `Refusal`.
  void set_driver_tool(const Tool& tool);

  /// Take other thresholds or another reaction. Throws `Refusal`.
  void set_reflex(const ReflexSettings& settings);

  /// Follow the reference again, if the arm was being held after a fault.
  void clear_fault() noexcept { clearing_ = true; }

  [[nodiscard]] Fault fault() const noexcept { return fault_; }
  [[nodiscard]] Activity activity() const noexcept { return activity_; }
  [[nodiscard]] bool is_active() const noexcept { return activity_ != Activity::inactive; }
  /// Whether there is neither an effort nor a command by which the reflex could feel a hit.
  [[nodiscard]] bool is_numb() const noexcept { return numb_; }
  [[nodiscard]] const Arm& arm() const noexcept { return arm_; }

  /// Begin where the arm is, with a command that holds it. Returns false, with a fault, if that is unsafe.
  bool start(const State& state) noexcept;

  /// Renew the command, `seconds` after the last. NaN means no velocity or acceleration, or no reference.
  ///
  /// Returns false once another controller must take over. The command is then gravity support.
  bool update(const State& state, const Motion& reference, double seconds) noexcept;

  /// Note that no more updates will come.
  void stop() noexcept { activity_ = Activity::inactive; }

  [[nodiscard]] const Command& command() const noexcept { return command_; }

  /// Return how the next controller should bring the arm to rest, from where the driver is believed to have
  /// it.
  [[nodiscard]] Setpoint braking() const noexcept;

 private:
  [[nodiscard]] const Motion& measured() const { return measurement_.now(); }
  void feel(const Joints& effort, double seconds);
  void react(double seconds);
  void let_float();
  void aim(const Motion& reference, double seconds);
  void supervise(double seconds);
  void trip(Fault fault);
  void follow(Reference::News news, const Joints& step, double seconds);
  void go_on(double seconds);
  void go_without(double seconds);
  void brake(const Joints& position);
  void observe_drives(const Joints& effort, double seconds);
  [[nodiscard]] Joints drivers_friction(const Torque& torque) const;
  Joints wanted_effort(bool support_only);
  bool send(const Joints& wanted, double seconds);

  const Settings settings_;
  const Arm arm_;
  const Limits limits_;
  const bool may_float_;

  std::mutex writers_;  // of the tool and the reflex's settings; the real-time thread never takes it
  Blend blend_;
  Mailbox<Inertias> driver_tool_;
  std::atomic<bool> clearing_ = false, numb_ = false;
  std::atomic<Fault> fault_{Fault{}};
  std::atomic<Activity> activity_ = Activity::inactive;
  static_assert(std::atomic<Fault>::is_always_lock_free);

  Evaluator evaluator_;
  Inertias driver_;
  Measurement measurement_;
  Presliding presliding_, drivers_presliding_;  // along the setpoint's path, and the arm's
  Observer observer_;
  Reflex reflex_;
  double firmness_ = 1;  // the share of the stiffness that is in use
  Reference reference_;
  Setpoint setpoint_;
  Joints lower_, upper_;
  Watchdog watchdog_;
  DriverLoad driver_load_;
  Lateness lateness_;
  Joints planned_;         // the model's torque for the last setpoint
  Joints drivers_torque_;  // what it is known to add to the last command
  Fault unsupported_;      // if the limits have cut the last feedforward
  Command command_;
  double state_age_ = 0;
  double lead_ = 0;     // s by which the setpoint is ahead of the measured state
  double silence_ = 0;  // s for which there has been no reference
};

}  // namespace probdyn
