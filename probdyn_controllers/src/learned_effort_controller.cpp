// The wiring between ros2_control and the core. docs/real-time-controller.md describes it.
#include <pluginlib/class_list_macros.hpp>
#include <probdyn/controller.hpp>
#include <probdyn_controllers/parameters.hpp>

#include "hand_over.hpp"
#include "learned_controller.hpp"

namespace probdyn_controllers {

using controller_interface::interface_configuration_type;
using controller_interface::InterfaceConfiguration;
using controller_interface::return_type;
using probdyn::Controller;
using probdyn::kNothing;
using rcl_interfaces::msg::SetParametersResult;
using rclcpp_lifecycle::State;

class LearnedEffortController : public LearnedController<Controller, Params> {
 public:
  CallbackReturn on_init() override try {
    listener_ = std::make_shared<ParamListener>(get_node());
    listener_->setUserCallback([this](const Params& newest) { change(newest); });
    // The last callback to be added is asked first.
    checking_ =
        get_node()->add_on_set_parameters_callback([this](const std::vector<rclcpp::Parameter>& given) {
          std::string reason;
          for (const rclcpp::Parameter& each : given) {
            if (each.get_name() == "reflex_torque") {
              reason = misfit(each.as_double_array());
            }
          }
          return SetParametersResult().set__successful(reason.empty()).set__reason(reason);
        });
    return CallbackReturn::SUCCESS;
  } catch (const std::exception& error) {
    refuse(error.what());
    return CallbackReturn::ERROR;
  }

  CallbackReturn on_configure(const State& /*previous*/) override {
    const Params newest = listener_->get_params();
    // Refusing only at activation would be too late, since the last controller has stopped by then.
    if (newest.fallback_controllers.empty() && !newest.driver_holds) {
      return refuse(
          "nothing would hold the arm after a fault: give this controller 'fallback_controllers' as "
          "chain.yaml does, or set 'driver_holds' if the driver holds the arm once effort is released");
    }
    if (const std::string reason = misfit(newest.reflex_torque); !reason.empty()) {
      return refuse(reason);
    }
    const std::lock_guard lock(setup_);
    refused_change_.clear();
    hand_overs_ = HandOver::of(newest.joints);
    serve("~/clear_fault", &Controller::clear_fault, "following again, if the reference is near the arm");
    return begin(newest) ? CallbackReturn::SUCCESS : CallbackReturn::FAILURE;
  }

  InterfaceConfiguration command_interface_configuration() const override {
    return {interface_configuration_type::INDIVIDUAL,
            interface_names(params_.joints, {"effort", params_.command_position ? "position" : ""})};
  }

  CallbackReturn on_activate(const State& /*previous*/) override {
    take_reference();
    if (!start()) {
      return CallbackReturn::FAILURE;
    }
    write(core()->command());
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

  return_type update_and_write_commands(const rclcpp::Time& /*time*/,
                                        const rclcpp::Duration& period) override {
    Controller& controller = *core();
    const bool going = controller.update(state(), take_reference(), period.seconds());
    write(controller.command());
    if (!going) {
      const probdyn::Setpoint braking = controller.braking();
      for (Eigen::Index joint = 0; joint < count(); ++joint) {
        hand_overs_[joint]->leave(braking, joint);
      }
    }
    return going ? return_type::OK : return_type::ERROR;
  }

  std::unique_ptr<Controller> make(const probdyn::Snapshot& first) override {
    auto made = std::make_unique<Controller>(settings(), first);
    pass_changeable(*made);
    return made;
  }

  [[nodiscard]] std::string activity(const Controller& controller) const override {
    static const std::array<std::string, 4> activities = {"inactive", "floating", "holding", "following"};
    const bool is_numb = controller.is_active() && controller.is_numb();
    return activities.at(static_cast<std::size_t>(controller.activity())) +
           (is_numb ? "; no reflex: an effort is missing" : "");
  }

  std::string tick() override { return refused_change_.empty() ? "" : "; refused: " + refused_change_; }

 private:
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

  /// Throws `Refusal`.
  void pass_changeable(Controller& controller) const {
    controller.set_reflex(
        {params_.reflex_force, params_.reflex_torque, probdyn::reaction_named(params_.reflex_reaction)});
    controller.set_driver_tool({params_.driver_tool_mass, Eigen::Vector3d(params_.driver_tool_center.data()),
                                params_.driver_tool_link});
  }

  /// Return why these are no thresholds for the joints, or nothing.
  [[nodiscard]] std::string misfit(const std::vector<double>& torque) const try {
    const auto joints =
        static_cast<Eigen::Index>(get_node()->get_parameter("joints").as_string_array().size());
    probdyn::per_joint("reflex_torque", torque,
                       probdyn::Joints::Zero(std::min<Eigen::Index>(joints, probdyn::kMostJoints)));
    return "";
  } catch (const probdyn::Refusal& refusal) {
    return refusal.what();
  }

  void change(const Params& newest) {
    const std::lock_guard lock(setup_);
    params_.reflex_force = newest.reflex_force;
    params_.reflex_torque = newest.reflex_torque;
    params_.reflex_reaction = newest.reflex_reaction;
    params_.driver_tool_mass = newest.driver_tool_mass;
    params_.driver_tool_center = newest.driver_tool_center;
    params_.driver_tool_link = newest.driver_tool_link;
    try {
      if (core() != nullptr) {
        pass_changeable(*core());
      }
      refused_change_.clear();
    } catch (const probdyn::Refusal& refusal) {
      refused_change_ = refusal.what();
    }
  }

  std::shared_ptr<ParamListener> listener_;
  rclcpp::node_interfaces::OnSetParametersCallbackHandle::SharedPtr checking_;
  std::vector<hardware_interface::CommandInterface::SharedPtr> references_;
  std::vector<HandOver*> hand_overs_;
  std::string refused_change_;
};

}  // namespace probdyn_controllers

PLUGINLIB_EXPORT_CLASS(probdyn_controllers::LearnedEffortController,
                       controller_interface::ChainableControllerInterface)
