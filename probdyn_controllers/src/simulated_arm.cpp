// Hardware to try the controllers on: an arm with a snapshot's dynamics, a hand on its tool and a pad in
// front of it. Its drives are stiff position servos, unless a controller has claimed the efforts.
#include <Eigen/Cholesky>
#include <geometry_msgs/msg/vector3.hpp>
#include <hardware_interface/system_interface.hpp>
#include <pluginlib/class_list_macros.hpp>
#include <probdyn/effort_lag.hpp>
#include <probdyn/evaluator.hpp>
#include <random>
#include <realtime_tools/realtime_thread_safe_box.hpp>

namespace probdyn_controllers {

using geometry_msgs::msg::Vector3;
using hardware_interface::return_type;
using probdyn::Joints;

class SimulatedArm : public hardware_interface::SystemInterface {
 public:
  CallbackReturn on_configure(const rclcpp_lifecycle::State& /*previous*/) override try {
    std::vector<std::string> joints;
    for (const auto& joint : info_.joints) {
      joints.push_back(joint.name);
    }
    snapshot_ = probdyn::read_snapshot(info_.hardware_parameters.at("snapshot"), joints);
    evaluator_.emplace(snapshot_.arm);
    presliding_ = evaluator_->presliding();
    lag_.emplace(snapshot_.arm.unit.size());
    motion_ = probdyn::at_rest(Joints::NullaryExpr(snapshot_.arm.unit.size(), [&](Eigen::Index joint) {
      return get_state(joints[joint] + "/position");
    }));
    goal_ = motion_.position;
    evaluator_->place(scale() * goal_);
    normal_ = evaluator_->bodies().rotation(tool().body) * tool().placement.linear().col(2);
    pad_ = normal_.dot(tip()) + kGap;
    drive_ = torque(0 * goal_);
    lag_->start(drive_);
    pushes_ = get_node()->create_subscription<Vector3>("~/hand", 1,
                                                       [this](const Vector3& force) { hands_.set(force); });
    return CallbackReturn::SUCCESS;
  } catch (const std::exception& error) {
    RCLCPP_ERROR(get_logger(), "%s", error.what());
    return CallbackReturn::ERROR;
  }

  return_type perform_command_mode_switch(const std::vector<std::string>& started,
                                          const std::vector<std::string>& stopped) override {
    const std::string effort = info_.joints[0].name + "/effort";
    const auto has = [&](const auto& names) { return std::count(names.begin(), names.end(), effort) > 0; };
    if (has(started) || has(stopped)) {
      by_torque_ = has(started);
      for (Eigen::Index joint = 0; joint < goal_.size(); ++joint) {
        set_command(info_.joints[joint].name + "/position", motion_.position[joint]);
        set_command(info_.joints[joint].name + "/effort", drive_[joint]);
      }
    }
    return return_type::OK;
  }

  return_type read(const rclcpp::Time& /*time*/, const rclcpp::Duration& period) override {
    const double seconds = std::max(period.seconds(), 1e-6);
    by_torque_ ? push(seconds) : servo(seconds);
    const auto& [arm, model] = snapshot_;
    Joints effort = lag_->respond(model.sensing, drive_, seconds);
    if (model.status.effort_without_gravity) {
      effort -= evaluator_->bodies().gravity(arm.urdf);
    }
    for (Eigen::Index joint = 0; joint < effort.size(); ++joint) {
      const std::string& name = info_.joints[joint].name;
      effort[joint] += std::sqrt(model.sensing.noise[joint]) * noise_(random_);
      set_state(name + "/position", motion_.position[joint]);
      set_state(name + "/velocity", motion_.velocity[joint]);
      set_state(name + "/effort", effort[joint] / model.status.effort_scale[joint]);
    }
    return return_type::OK;
  }

  return_type write(const rclcpp::Time& /*time*/, const rclcpp::Duration& /*period*/) override {
    for (Eigen::Index joint = 0; joint < goal_.size(); ++joint) {
      const double command = get_command(info_.joints[joint].name + "/position");
      goal_[joint] = std::isfinite(command) ? command : goal_[joint];
      const double effort = get_command(info_.joints[joint].name + "/effort");
      drive_[joint] = by_torque_ && std::isfinite(effort) ? effort : drive_[joint];
    }
    return return_type::OK;
  }

 private:
  static constexpr double kServo = 100;          // rad/s
  static constexpr double kStep = 2.5e-4;        // s, under torque commands
  static constexpr double kGap = 0.05;           // m from the tip to the pad, along the tool's z
  static constexpr double kPadStiffness = 3000;  // N/m

  [[nodiscard]] const Joints& scale() const { return snapshot_.parameters.sensing.position_scale; }
  [[nodiscard]] const probdyn::Link& tool() const { return snapshot_.arm.links.at(snapshot_.arm.tool); }
  [[nodiscard]] Eigen::Vector3d tip() { return evaluator_->bodies().point(tool().body, snapshot_.arm.tip); }

  /// Follow the goal by an implicit step, which stays stable however late it is.
  void servo(double seconds) {
    motion_.acceleration = kServo *
                           (kServo * (goal_ - motion_.position) - (2 + kServo * seconds) * motion_.velocity) /
                           std::pow(1 + kServo * seconds, 2);
    motion_.velocity += seconds * motion_.acceleration;
    motion_.position += seconds * motion_.velocity;
    drive_ = torque(seconds * motion_.velocity);
  }

  /// Move under the commanded torque.
  void push(double seconds) {
    const Eigen::Index size = goal_.size();
    Eigen::MatrixXd mass(size, size);
    for (Eigen::Index joint = 0; joint < size; ++joint) {
      const Joints unit = Eigen::VectorXd::Unit(size, joint).array();
      mass.col(joint) = evaluator_->momentum(snapshot_.parameters, unit).matrix();
    }
    const auto solver = mass.ldlt();
    const int steps = static_cast<int>(std::ceil(seconds / kStep));
    const double step = seconds / steps;
    motion_.acceleration.setZero();
    for (int count = 0; count < steps; ++count) {
      motion_.position += step * motion_.velocity;
      const Joints spare = drive_ - torque(step * motion_.velocity);
      motion_.velocity += step * solver.solve(spare.matrix()).array() / scale();
    }
  }

  /// Return what the drives give, after the joints have `moved`.
  Joints torque(const Joints& moved) {
    evaluator_->place(scale() * motion_.position);
    evaluator_->travel(presliding_, scale() * moved);
    hand_ = hands_.try_get().value_or(hand_);
    const Eigen::Vector3d force = Eigen::Vector3d(hand_.x, hand_.y, hand_.z) -
                                  kPadStiffness * std::max(normal_.dot(tip()) - pad_, 0.0) * normal_;
    probdyn::Jacobian jacobian;
    evaluator_->bodies().jacobian(tool().body, snapshot_.arm.tip, jacobian);
    const Joints external = jacobian.topRows<3>().transpose().lazyProduct(force);
    return evaluator_
               ->torque(snapshot_.parameters, presliding_, scale() * motion_.velocity,
                        scale() * motion_.acceleration)
               .whole -
           external;
  }

  probdyn::Snapshot snapshot_;
  std::optional<probdyn::Evaluator> evaluator_;
  std::optional<probdyn::EffortLag> lag_;
  probdyn::Presliding presliding_;
  probdyn::Motion motion_;  // in the driver's units
  Joints goal_, drive_;
  bool by_torque_ = false;
  Eigen::Vector3d normal_;
  double pad_ = 0;
  Vector3 hand_;
  realtime_tools::RealtimeThreadSafeBox<Vector3> hands_;
  rclcpp::Subscription<Vector3>::SharedPtr pushes_;
  std::mt19937 random_;
  std::normal_distribution<double> noise_;
};

}  // namespace probdyn_controllers

PLUGINLIB_EXPORT_CLASS(probdyn_controllers::SimulatedArm, hardware_interface::SystemInterface)
