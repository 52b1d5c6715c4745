// The wiring between ros2_control and the core's force sensor. docs/force-sensor.md describes it.
#if __has_include(<urdf/model.hpp>)
#include <urdf/model.hpp>
#else  // Jazzy
#include <urdf/model.h>
#endif

#include <geometry_msgs/msg/wrench_stamped.hpp>
#include <pluginlib/class_list_macros.hpp>
#include <probdyn/force_sensor.hpp>
#include <probdyn_controllers/sensor_parameters.hpp>
#include <realtime_tools/realtime_publisher.hpp>
#include <std_msgs/msg/empty.hpp>

#include "followers.hpp"
#include "learned_controller.hpp"

namespace probdyn_controllers {

using controller_interface::return_type;
using geometry_msgs::msg::WrenchStamped;
using hardware_interface::StateInterface;
using probdyn::ForceSensor;
using rclcpp_lifecycle::State;
using std_msgs::msg::Empty;

class LearnedForceTorqueSensor : public LearnedController<ForceSensor, sensor::Params> {
 public:
  CallbackReturn on_init() override try {
    listener_ = std::make_shared<sensor::ParamListener>(get_node());
    return CallbackReturn::SUCCESS;
  } catch (const std::exception& error) {
    refuse(error.what());
    return CallbackReturn::ERROR;
  }

  CallbackReturn on_configure(const State& /*previous*/) override {
    const sensor::Params newest = listener_->get_params();
    if (newest.snapshot.empty() && !newest.frame.empty() && !is_a_link(newest.frame)) {
      return refuse("the parameter 'frame' is '" + newest.frame + "', which is no link of the robot");
    }
    const std::lock_guard lock(setup_);
    const auto node = get_node();
    followers_ = std::make_unique<Followers>(*node, newest.controller_manager);
    followed_ = rclcpp::create_publisher<Empty>(*node, newest.followed_topic, 1);
    wrenches_ = std::make_unique<Publisher>(rclcpp::create_publisher<WrenchStamped>(*node, "~/wrench", 10));
    stds_ = std::make_unique<Publisher>(rclcpp::create_publisher<WrenchStamped>(*node, "~/wrench/std", 10));
    serve("~/tare", &ForceSensor::tare, "tared");
    return begin(newest) ? CallbackReturn::SUCCESS : CallbackReturn::FAILURE;
  }

  controller_interface::InterfaceConfiguration command_interface_configuration() const override {
    return {controller_interface::interface_configuration_type::NONE};
  }

  CallbackReturn on_activate(const State& /*previous*/) override {
    if (!start()) {
      return CallbackReturn::FAILURE;
    }
    write(core()->wrench());
    return CallbackReturn::SUCCESS;
  }

 protected:
  std::vector<StateInterface::SharedPtr> on_export_state_interfaces_list() override {
    exported_.clear();
    for (const char* name : {"force.x", "force.y", "force.z", "torque.x", "torque.y", "torque.z"}) {
      exported_.push_back(
          std::make_shared<StateInterface>(get_node()->get_name() + std::string("/tool"), name));
    }
    return exported_;
  }

  // A follower reads NaN as zero, and would go on pressing. Only an error makes the manager stop it.
  return_type update_and_write_commands(const rclcpp::Time& time, const rclcpp::Duration& period) override {
    ForceSensor& sensor = *core();
    sensor.set_followed(followers_->exist());
    const bool senses = sensor.update(state(), period.seconds());
    write(sensor.wrench());
    message_.header.stamp = time;
    publish(*wrenches_, sensor.wrench());
    publish(*stds_, senses ? sensor.observer().wrench().local_std() : sensor.wrench());
    return senses ? return_type::OK : return_type::ERROR;
  }

  std::unique_ptr<ForceSensor> make(const probdyn::Snapshot& first) override {
    auto made = std::make_unique<ForceSensor>(params_.frame, params_.state_timeout, first);
    message_.header.frame_id = made->frame();
    return made;
  }

  [[nodiscard]] std::string activity(const ForceSensor& sensor) const override {
    if (!sensor.is_active()) {
      return "inactive";
    }
    return followers_->exist() ? "followed" : "sensing";
  }

  std::string tick() override {
    followers_->ask();
    if (core() != nullptr && core()->is_active() && followers_->exist()) {
      followed_->publish(Empty());
    }
    return "";
  }

 private:
  using Publisher = realtime_tools::RealtimePublisher<WrenchStamped>;

  [[nodiscard]] bool is_a_link(const std::string& name) const {
    urdf::Model robot;
    return robot.initString(get_robot_description()) && robot.getLink(name);
  }

  void write(const probdyn::Wrench& wrench) {
    for (Eigen::Index index = 0; index < wrench.size(); ++index) {
      std::ignore = exported_[index]->set_value(wrench[index]);
    }
  }

  void publish(Publisher& publisher, const probdyn::Wrench& values) {
    message_.wrench.force.set__x(values[0]).set__y(values[1]).set__z(values[2]);
    message_.wrench.torque.set__x(values[3]).set__y(values[4]).set__z(values[5]);
    publisher.try_publish(message_);
  }

  std::shared_ptr<sensor::ParamListener> listener_;
  std::unique_ptr<Followers> followers_;
  std::vector<StateInterface::SharedPtr> exported_;
  WrenchStamped message_;
  std::unique_ptr<Publisher> wrenches_, stds_;
  rclcpp::Publisher<Empty>::SharedPtr followed_;
};

}  // namespace probdyn_controllers

PLUGINLIB_EXPORT_CLASS(probdyn_controllers::LearnedForceTorqueSensor,
                       controller_interface::ChainableControllerInterface)
