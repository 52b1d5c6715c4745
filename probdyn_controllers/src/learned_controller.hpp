// What the effort controller and the force sensor share: the joint states, the snapshots and the status.
#pragma once

#include <controller_interface/chainable_controller_interface.hpp>
#include <probdyn/fault.hpp>
#include <probdyn/measurement.hpp>
#include <std_msgs/msg/string.hpp>
#include <std_srvs/srv/trigger.hpp>

#include "interfaces.hpp"

namespace probdyn_controllers {

/// A controller around a `Core`, which is made from the first snapshot and is offered the later ones.
template <typename Core, typename Params>
class LearnedController : public controller_interface::ChainableControllerInterface {
 public:
  controller_interface::InterfaceConfiguration state_interface_configuration() const override {
    return {controller_interface::interface_configuration_type::INDIVIDUAL_BEST_EFFORT,
            interface_names(params_.joints, {"position", params_.has_velocity ? "velocity" : "", "effort"})};
  }

  CallbackReturn on_deactivate(const rclcpp_lifecycle::State& /*previous*/) override {
    core()->stop();
    return CallbackReturn::SUCCESS;
  }

 protected:
  using String = std_msgs::msg::String;
  using Trigger = std_srvs::srv::Trigger;

  /// Throws `Refusal`.
  virtual std::unique_ptr<Core> make(const probdyn::Snapshot& first) = 0;

  /// Return what a core without a fault is doing.
  [[nodiscard]] virtual std::string activity(const Core& core) const = 0;

  /// Do what is due twenty times a second, and return what the status should add. `setup_` is held.
  virtual std::string tick() = 0;

  /// Drop the core, and begin with these parameters. Returns false if their snapshot is refused.
  bool begin(const Params& params) {
    const std::lock_guard lock(setup_);
    params_ = params;
    core_ = nullptr;
    owned_.reset();
    refusal_ = reported_ = "";
    state_names_ = interface_names(params_.joints, {"position", "velocity", "effort"});
    states_.assign(state_names_.size(), nullptr);
    if (!params_.snapshot.empty() &&
        !take([this] { return probdyn::read_snapshot(params_.snapshot, params_.joints); })) {
      return false;
    }
    const auto node = get_node();
    const auto latched = rclcpp::QoS(1).transient_local();
    if (!params_.snapshot_topic.empty()) {
      snapshots_ = node->template create_subscription<String>(
          params_.snapshot_topic, latched, [this](const String& message) {
            const std::lock_guard inner(setup_);
            take([&] { return probdyn::parse_snapshot(message.data, params_.joints); });
          });
    }
    status_ = rclcpp::create_publisher<String>(*node, "~/status", latched);
    timer_ = node->create_wall_timer(std::chrono::milliseconds(50), [this] { report(); });
    return true;
  }

  /// Offer a service that calls `action` and answers `done`, while the controller is active.
  void serve(const std::string& name, void (Core::*action)(), const std::string& done) {
    service_ = get_node()->template create_service<Trigger>(
        name, [this, action, done](Trigger::Request::ConstSharedPtr /*request*/,
                                   Trigger::Response::SharedPtr response) {
          const std::lock_guard lock(setup_);
          response->success = owned_ && owned_->is_active();
          response->message = response->success ? done : "the controller is not active: activate it";
          if (response->success) {
            (*owned_.*action)();
          }
        });
  }

  /// Start the core from the hardware's state, and return whether that worked.
  bool start() {
    for (std::size_t index = 0; index < states_.size(); ++index) {
      const auto found =
          std::find_if(state_interfaces_.begin(), state_interfaces_.end(),
                       [&](const auto& each) { return each.get_name() == state_names_[index]; });
      states_[index] = found == state_interfaces_.end() ? nullptr : &*found;
    }
    Core* const ready = core();
    if (ready != nullptr && ready->start(state())) {
      return true;
    }
    refuse(ready == nullptr ? "there is no snapshot yet: start the estimator, or set 'snapshot'"
                            : describe(ready->fault(), params_.joints));
    // Left in chained mode, it would never have its reference interfaces offered again.
    set_chained_mode(false);
    return false;
  }

  /// Log why a change of state fails.
  CallbackReturn refuse(const std::string& reason) {
    RCLCPP_ERROR(get_node()->get_logger(), "%s", reason.c_str());
    return CallbackReturn::FAILURE;
  }

  controller_interface::return_type update_reference_from_subscribers(
      const rclcpp::Time& /*time*/, const rclcpp::Duration& /*period*/) override {
    return controller_interface::return_type::OK;
  }

  /// It is null until there is a snapshot. Outside the real-time thread, hold `setup_`.
  [[nodiscard]] Core* core() const { return core_; }

  [[nodiscard]] Eigen::Index count() const { return static_cast<Eigen::Index>(params_.joints.size()); }

  /// Return the values of the interfaces of one kind, and NaN where there is none.
  template <typename Interfaces>
  [[nodiscard]] probdyn::Joints values(const Interfaces& interfaces, Eigen::Index kind) const {
    return probdyn::Joints::NullaryExpr(count(), [&](Eigen::Index joint) {
      const auto& each = interfaces[kind * count() + joint];
      return each ? each->template get_optional<double>().value_or(probdyn::kNothing) : probdyn::kNothing;
    });
  }

  [[nodiscard]] probdyn::State state() const {
    return {values(states_, 0), values(states_, 1), values(states_, 2)};
  }

  std::recursive_mutex setup_;  // among the callbacks; the real-time thread never takes it
  Params params_;

 private:
  /// Hand the core a snapshot, or make the core from the first. Return whether it was taken.
  template <typename Read>
  bool take(const Read& read) try {
    if (owned_) {
      owned_->offer(read());
    } else {
      owned_ = make(read());
      core_ = owned_.get();
    }
    refusal_.clear();
    return true;
  } catch (const probdyn::Refusal& refusal) {
    if (std::exchange(refusal_, refusal.what()) != refusal.what()) {
      refuse(refusal_);
    }
    return false;
  }

  /// Say what the real-time thread is doing, since it cannot.
  void report() {
    const std::lock_guard lock(setup_);
    const probdyn::Fault fault = owned_ ? owned_->fault() : probdyn::Fault{};
    std::string text = "waiting for a snapshot";
    if (owned_) {
      text = fault ? "fault: " + describe(fault, params_.joints) : activity(*owned_);
    }
    text += (refusal_.empty() ? "" : "; refused: " + refusal_) + tick();
    if (std::exchange(reported_, text) != text) {
      status_->publish(String().set__data(text));
      RCLCPP_INFO_EXPRESSION(get_node()->get_logger(), !fault, "%s", text.c_str());
      RCLCPP_ERROR_EXPRESSION(get_node()->get_logger(), static_cast<bool>(fault), "%s", text.c_str());
    }
  }

  std::vector<std::string> state_names_;
  std::vector<const hardware_interface::LoanedStateInterface*> states_;  // null where the hardware has none
  std::unique_ptr<Core> owned_;
  std::atomic<Core*> core_ = nullptr;  // the same, for the real-time thread
  std::string refusal_, reported_;
  rclcpp::Subscription<String>::SharedPtr snapshots_;
  rclcpp::Publisher<String>::SharedPtr status_;
  rclcpp::Service<Trigger>::SharedPtr service_;
  rclcpp::TimerBase::SharedPtr timer_;
};

}  // namespace probdyn_controllers
