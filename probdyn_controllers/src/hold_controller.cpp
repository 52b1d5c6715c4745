// The fallback: it brakes the arm through the driver's position control, and holds it.
#include <controller_interface/controller_interface.hpp>
#include <pluginlib/class_list_macros.hpp>

#include "hand_over.hpp"
#include "interfaces.hpp"

namespace probdyn_controllers {

using controller_interface::InterfaceConfiguration;
using controller_interface::return_type;
using rclcpp_lifecycle::State;

/// It never reads the position command, which is stale after torque control.
class HoldController : public controller_interface::ControllerInterface {
 public:
  CallbackReturn on_init() override {
    auto_declare<std::vector<std::string>>("joints", {});
    return CallbackReturn::SUCCESS;
  }

  CallbackReturn on_configure(const State& /*previous*/) override {
    joints_ = get_node()->get_parameter("joints").as_string_array();
    if (joints_.empty() || joints_.size() > probdyn::kMostJoints) {
      RCLCPP_ERROR(get_node()->get_logger(), "give 1 to %d 'joints'", probdyn::kMostJoints);
      return CallbackReturn::FAILURE;
    }
    hand_overs_ = HandOver::of(joints_);
    return CallbackReturn::SUCCESS;
  }

  InterfaceConfiguration command_interface_configuration() const override {
    return {controller_interface::interface_configuration_type::INDIVIDUAL,
            interface_names(joints_, {"position"})};
  }

  InterfaceConfiguration state_interface_configuration() const override {
    return command_interface_configuration();
  }

  CallbackReturn on_activate(const State& /*previous*/) override {
    probdyn::Motion start =
        probdyn::at_rest(probdyn::Joints::Zero(static_cast<Eigen::Index>(joints_.size())));
    probdyn::Joints target = start.position;
    for (Eigen::Index joint = 0; joint < target.size(); ++joint) {
      if (HandOver& left = *hand_overs_[joint]; left.take()) {
        start.position[joint] = left.position;
        start.velocity[joint] = left.velocity;
        target[joint] = left.target;
      } else {
        start.position[joint] = target[joint] =
            state_interfaces_[joint].get_optional().value_or(probdyn::kNothing);
      }
    }
    if (!target.allFinite()) {
      RCLCPP_ERROR(get_node()->get_logger(), "the arm's positions are not finite");
      return CallbackReturn::FAILURE;
    }
    setpoint_.brake(start.position, start.velocity, target, target);
    write();  // the hardware is written to before the first update
    return CallbackReturn::SUCCESS;
  }

  return_type update(const rclcpp::Time& /*time*/, const rclcpp::Duration& period) override {
    setpoint_.advance(setpoint_.target(), false, std::max(period.seconds(), 0.0));
    write();
    return return_type::OK;
  }

 private:
  void write() {
    Eigen::Index joint = 0;
    for (auto& each : command_interfaces_) {
      std::ignore = each.set_value(setpoint_.now().position[joint++]);
    }
  }

  std::vector<std::string> joints_;
  std::vector<HandOver*> hand_overs_;
  probdyn::Setpoint setpoint_;
};

}  // namespace probdyn_controllers

PLUGINLIB_EXPORT_CLASS(probdyn_controllers::HoldController, controller_interface::ControllerInterface)
