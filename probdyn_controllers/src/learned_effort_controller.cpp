// The wiring between ros2_control and the core. docs/realtime.md describes the controller.
#include <controller_interface/chainable_controller_interface.hpp>
#include <pluginlib/class_list_macros.hpp>
#include <probdyn/controller.hpp>
#include <probdyn_controllers/parameters.hpp>
#include <std_msgs/msg/string.hpp>
#include <std_srvs/srv/trigger.hpp>

#include "hand_over.hpp"
#include "interfaces.hpp"

namespace probdyn_controllers {

using controller_interface::interface_configuration_type;
using controller_interface::InterfaceConfiguration;
using controller_interface::return_type;
using probdyn::kNothing;
using rclcpp_lifecycle::State;
using std_msgs::msg::String;
using std_srvs::srv::Trigger;

constexpr std::chrono::milliseconds kReportPeriod{50};

class LearnedEffortController : public controller_interface::ChainableControllerInterface {
 public:
  CallbackReturn on_init() override try {
    listener_ = std::make_shared<ParamListener>(get_node());
    listener_->setUserCallback([this](const Params& newest) {
      const std::lock_guard lock(setup_);
      change_tool(newest);
    });
    return CallbackReturn::SUCCESS;
  } catch (const std::exception& error) {
    RCLCPP_ERROR(get_node()->get_logger(), "%s", error.what());
    return CallbackReturn::ERROR;
  }

  CallbackReturn on_configure(const State& /*previous*/) override {
    const Params newest = listener_->get_params();
    const std::lock_guard lock(setup_);
    params_ = newest;
    core_ = nullptr;
    owned_.reset();
    refusal_ = tool_refusal_ = reported_ = "";
    // Refusing only at activation would be too late, since the last controller has stopped by then.
    if (params_.fallback_controllers.empty() && !params_.driver_holds) {
      RCLCPP_ERROR(
          get_node()->get_logger(),
          "nothing would hold the arm after a fault: give this controller 'fallback_controllers' as "
          "chain.yaml does, or set 'driver_holds' if the driver holds the arm once effort is released");
      return CallbackReturn::FAILURE;
    }
    hand_overs_ = HandOver::of(params_.joints);
    state_names_ = interface_names(params_.joints, {"position", "velocity", "effort"});
    states_.assign(state_names_.size(), nullptr);
    if (!params_.snapshot.empty() &&
        !take([this] { return probdyn::read_snapshot(params_.snapshot, params_.joints); })) {
      return CallbackReturn::FAILURE;
    }
    const auto node = get_node();
    const auto latched = rclcpp::QoS(1).transient_local();
    if (!params_.snapshot_topic.empty()) {
      snapshots_ =
          node->create_subscription<String>(params_.snapshot_topic, latched, [this](const String& message) {
            const std::lock_guard inner(setup_);
            take([&] { return probdyn::parse_snapshot(message.data, params_.joints); });
          });
    }
    status_ = rclcpp::create_publisher<String>(*node, "~/status", latched);
    timer_ = node->create_wall_timer(kReportPeriod, [this] { report(); });
    clearing_ = node->create_service<Trigger>(
        "~/clear_fault",
        [this](Trigger::Request::ConstSharedPtr /*request*/, Trigger::Response::SharedPtr response) {
          const std::lock_guard inner(setup_);
          response->success = owned_ && owned_->activity() != probdyn::Activity::inactive;
          response->message = response->success ? "following again, if the reference is near the arm"
                                                : "activate the controller instead";
          if (response->success) {
            owned_->clear_fault();
          }
        });
    return CallbackReturn::SUCCESS;
  }

  InterfaceConfiguration command_interface_configuration() const override {
    return {interface_configuration_type::INDIVIDUAL,
            interface_names(params_.joints, {"effort", params_.command_position ? "position" : ""})};
  }

  InterfaceConfiguration state_interface_configuration() const override {
    return {interface_configuration_type::INDIVIDUAL_BEST_EFFORT,
            interface_names(params_.joints, {"position", params_.has_velocity ? "velocity" : "", "effort"})};
  }

  CallbackReturn on_activate(const State& /*previous*/) override {
    probdyn::Controller* core = core_;
    find_states();
    take_reference();
    if (core == nullptr || !core->start(state())) {
      RCLCPP_ERROR(get_node()->get_logger(), "%s",
                   core == nullptr ? "there is no snapshot yet: start the estimator, or set 'snapshot'"
                                   : "the arm is too fast, or its states are not finite");
      // Left in chained mode, it would never have its reference interfaces offered again.
      set_chained_mode(false);
      return CallbackReturn::FAILURE;
    }
    write(core->command());
    return CallbackReturn::SUCCESS;
  }

  CallbackReturn on_deactivate(const State& /*previous*/) override {
    core_.load()->stop();
    return CallbackReturn::SUCCESS;
  }

 protected:
  std::vector<hardware_interface::CommandInterface::SharedPtr> on_export_reference_interfaces_list()
      override {
    references_.clear();
    for (const std::string& name :
         interface_names(params_.joints, {"position", "velocity", "acceleration"})) {
      references_.push_back(
          std::make_shared<hardware_interface::CommandInterface>(get_node()->get_name(), name));
    }
    return references_;
  }

  return_type update_reference_from_subscribers(const rclcpp::Time& /*time*/,
                                                const rclcpp::Duration& /*period*/) override {
    return return_type::OK;
  }

  return_type update_and_write_commands(const rclcpp::Time& /*time*/,
                                        const rclcpp::Duration& period) override {
    probdyn::Controller& core = *core_;
    const bool going = core.update(state(), take_reference(), period.seconds());
    write(core.command());
    if (!going) {
      const probdyn::Setpoint braking = core.braking();
      for (Eigen::Index joint = 0; joint < count(); ++joint) {
        hand_overs_[joint]->leave(braking, joint);
      }
    }
    return going ? return_type::OK : return_type::ERROR;
  }

 private:
  [[nodiscard]] Eigen::Index count() const { return static_cast<Eigen::Index>(params_.joints.size()); }

  void find_states() {
    for (std::size_t index = 0; index < states_.size(); ++index) {
      const auto found =
          std::find_if(state_interfaces_.begin(), state_interfaces_.end(),
                       [&](const auto& each) { return each.get_name() == state_names_[index]; });
      states_[index] = found == state_interfaces_.end() ? nullptr : &*found;
    }
  }

  /// Return the values of the interfaces of one kind, and NaN where there is none.
  template <typename Interfaces>
  [[nodiscard]] probdyn::Joints values(const Interfaces& interfaces, Eigen::Index kind) const {
    return probdyn::Joints::NullaryExpr(count(), [&](Eigen::Index joint) {
      const auto& each = interfaces[kind * count() + joint];
      return each ? each->template get_optional<double>().value_or(kNothing) : kNothing;
    });
  }

  [[nodiscard]] probdyn::State state() const {
    return {values(states_, 0), values(states_, 1), values(states_, 2)};
  }

  /// Return the reference, and clear it, so that it shows when the controller in front has stopped.
  probdyn::Motion take_reference() {
    probdyn::Motion reference{values(references_, 0), values(references_, 1), values(references_, 2)};
    for (const auto& each : references_) {
      std::ignore = each->set_value(kNothing);
    }
    return reference;
  }

  void write(const probdyn::Command& command) {
    Eigen::Index index = 0;
    for (auto& each : command_interfaces_) {
      // If the hardware holds the interface just now, its last value stands for one more period.
      std::ignore = each.set_value((index < count() ? command.effort : command.position)[index % count()]);
      ++index;
    }
  }

  [[nodiscard]] probdyn::Settings settings() const {
    probdyn::Settings given;
    given.stiffness = params_.stiffness;
    given.damping = params_.damping;
    given.max_effort = params_.max_effort;
    given.max_effort_rate = params_.max_effort_rate;
    given.max_departure = params_.max_departure;
    given.max_speed = params_.max_speed;
    given.max_tracking_error = params_.max_tracking_error;
    given.max_reference_distance = params_.max_reference_distance;
    given.max_velocity_mismatch = params_.max_velocity_mismatch;
    given.driver_coulomb_share = params_.driver_coulomb_share;
    given.driver_viscous_share = params_.driver_viscous_share;
    given.driver_adds_gravity = params_.driver_adds_gravity;
    given.commands_position = params_.command_position;
    given.model_ramp = params_.model_ramp;
    given.state_timeout = params_.state_timeout;
    given.reference_timeout = params_.reference_timeout;
    given.reference_lead = params_.reference_lead;
    return given;
  }

  [[nodiscard]] probdyn::Tool tool() const {
    return {params_.driver_tool_mass, Eigen::Vector3d(params_.driver_tool_center.data()),
            params_.driver_tool_link};
  }

  /// Hand the core a snapshot, or make the core from the first. Return whether it was taken.
  template <typename Read>
  bool take(const Read& read) try {
    if (owned_) {
      owned_->offer(read());
    } else {
      auto made = std::make_unique<probdyn::Controller>(settings(), read());
      made->set_driver_tool(tool());
      owned_ = std::move(made);
      core_ = owned_.get();
    }
    refusal_.clear();
    return true;
  } catch (const probdyn::Refusal& refusal) {
    if (std::exchange(refusal_, refusal.what()) != refusal.what()) {
      RCLCPP_ERROR(get_node()->get_logger(), "%s", refusal.what());
    }
    return false;
  }

  void change_tool(const Params& newest) try {
    params_.driver_tool_mass = newest.driver_tool_mass;
    params_.driver_tool_center = newest.driver_tool_center;
    params_.driver_tool_link = newest.driver_tool_link;
    if (owned_) {
      owned_->set_driver_tool(tool());
    }
    tool_refusal_.clear();
  } catch (const probdyn::Refusal& refusal) {
    tool_refusal_ = refusal.what();
  }

  /// Say what the real-time thread is doing, since it cannot.
  void report() {
    static const std::array<std::string, 4> activities = {"inactive", "floating", "holding", "following"};
    const std::lock_guard lock(setup_);
    std::string text = "waiting for a snapshot";
    if (owned_) {
      const probdyn::Fault fault = owned_->fault();
      text = fault ? "fault: " + describe(fault, params_.joints)
                   : activities.at(static_cast<std::size_t>(owned_->activity()));
    }
    for (const std::string& refusal : {refusal_, tool_refusal_}) {
      text += refusal.empty() ? "" : "; refused: " + refusal;
    }
    if (std::exchange(reported_, text) != text) {
      status_->publish(String().set__data(text));
      RCLCPP_INFO_EXPRESSION(get_node()->get_logger(), !(owned_ && owned_->fault()), "%s", text.c_str());
      RCLCPP_ERROR_EXPRESSION(get_node()->get_logger(), owned_ && owned_->fault(), "%s", text.c_str());
    }
  }

  std::recursive_mutex setup_;  // among the callbacks; the real-time thread never takes it
  std::shared_ptr<ParamListener> listener_;
  Params params_;
  std::vector<std::string> state_names_;
  std::vector<const hardware_interface::LoanedStateInterface*> states_;  // null where the hardware has none
  std::vector<hardware_interface::CommandInterface::SharedPtr> references_;
  std::vector<HandOver*> hand_overs_;
  std::unique_ptr<probdyn::Controller> owned_;
  std::atomic<probdyn::Controller*> core_ = nullptr;  // the same, for the real-time thread
  std::string refusal_, tool_refusal_, reported_;
  rclcpp::Subscription<String>::SharedPtr snapshots_;
  rclcpp::Publisher<String>::SharedPtr status_;
  rclcpp::Service<Trigger>::SharedPtr clearing_;
  rclcpp::TimerBase::SharedPtr timer_;
};

}  // namespace probdyn_controllers

PLUGINLIB_EXPORT_CLASS(probdyn_controllers::LearnedEffortController,
                       controller_interface::ChainableControllerInterface)
