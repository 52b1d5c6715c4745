// Does a controller move the arm by a sensor's wrench? The manager tells a controller nothing of who reads
// its states, so this asks whenever a controller has started or stopped.
#pragma once

#include <atomic>
#include <controller_manager_msgs/msg/controller_manager_activity.hpp>
#include <controller_manager_msgs/srv/list_controllers.hpp>
#include <rclcpp_lifecycle/lifecycle_node.hpp>

namespace probdyn_controllers {

class Followers {
 public:
  /// `node` is the sensor's, and `manager` the name of the controller manager's.
  Followers(rclcpp_lifecycle::LifecycleNode& node, const std::string& manager)
      : sensor_(node.get_name()),
        list_(node.create_client<List>(manager + "/list_controllers")),
        activity_(node.create_subscription<Activity>(manager + "/activity", rclcpp::QoS(1).transient_local(),
                                                     [this](const Activity& /*news*/) {
                                                       is_due_ = true;
                                                       ask();
                                                     })) {}

  /// Ask the manager, if that is due and it can be reached.
  void ask() {
    if (list_->service_is_ready() && is_due_.exchange(false)) {
      list_->async_send_request(std::make_shared<List::Request>(),
                                [this](rclcpp::Client<List>::SharedFuture answer) {
                                  exist_ = commands_by(sensor_, answer.get()->controller);
                                });
    }
  }

  /// It is true until the manager has answered.
  [[nodiscard]] bool exist() const noexcept { return exist_; }

 private:
  using Activity = controller_manager_msgs::msg::ControllerManagerActivity;
  using List = controller_manager_msgs::srv::ListControllers;

  /// Return whether an active controller commands by the states of `source`, also through filters.
  static bool commands_by(const std::string& source, const List::Response::_controller_type& controllers) {
    const auto is_sources = [&](const std::string& name) { return name.rfind(source + "/", 0) == 0; };
    return std::any_of(controllers.begin(), controllers.end(), [&](const auto& each) {
      const auto& states = each.required_state_interfaces;
      return each.state == "active" && each.name != source &&
             std::any_of(states.begin(), states.end(), is_sources) &&
             (!each.required_command_interfaces.empty() || commands_by(each.name, controllers));
    });
  }

  std::string sensor_;
  std::atomic<bool> exist_ = true, is_due_ = true;
  rclcpp::Client<List>::SharedPtr list_;
  rclcpp::Subscription<Activity>::SharedPtr activity_;
};

}  // namespace probdyn_controllers
