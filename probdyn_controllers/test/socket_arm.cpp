// Hardware for test_ros2_control.py. It passes each command to a simulated arm, and waits for its state.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <hardware_interface/system_interface.hpp>
#include <pluginlib/class_list_macros.hpp>

namespace probdyn_controllers {

using hardware_interface::return_type;

class SocketArm : public hardware_interface::SystemInterface {
 public:
  CallbackReturn on_configure(const rclcpp_lifecycle::State& /*previous*/) override {
    sockaddr_un address{AF_UNIX, {}};
    info_.hardware_parameters.at("socket").copy(address.sun_path, sizeof address.sun_path - 1);
    socket_ = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    const bool connected = connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
    return connected && receive() ? CallbackReturn::SUCCESS : CallbackReturn::ERROR;
  }

  return_type perform_command_mode_switch(const std::vector<std::string>& start,
                                          const std::vector<std::string>& stop) override {
    if (!start.empty() || !stop.empty()) {
      commanded_ = start.empty() ? "" : start.front().substr(start.front().rfind('/'));
    }
    return return_type::OK;
  }

  return_type read(const rclcpp::Time& /*time*/, const rclcpp::Duration& /*period*/) override {
    return return_type::OK;
  }

  /// It sends the efforts and then the positions, with NaN for what no controller commands.
  return_type write(const rclcpp::Time& /*time*/, const rclcpp::Duration& /*period*/) override {
    std::vector<double> commands;
    for (const char* kind : {"/effort", "/position"}) {
      for (const auto& joint : info_.joints) {
        commands.push_back(commanded_ == kind ? get_command(joint.name + kind) : std::nan(""));
      }
    }
    send(socket_, commands.data(), commands.size() * sizeof(double), MSG_NOSIGNAL);
    return receive() ? return_type::OK : return_type::ERROR;
  }

 private:
  bool receive() {
    std::vector<double> state(3 * info_.joints.size());
    const bool received = recv(socket_, state.data(), state.size() * sizeof(double), 0) > 0;
    auto value = state.begin();
    for (const char* kind : {"/position", "/velocity", "/effort"}) {
      for (const auto& joint : info_.joints) {
        set_state(joint.name + kind, *value++);
      }
    }
    return received;
  }

  int socket_ = -1;
  std::string commanded_;  // the kind of interface; the switch and `write` never run at once
};

}  // namespace probdyn_controllers

PLUGINLIB_EXPORT_CLASS(probdyn_controllers::SocketArm, hardware_interface::SystemInterface)
