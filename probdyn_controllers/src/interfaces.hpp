// The names of ros2_control's interfaces.
#pragma once

#include <string>
#include <vector>

namespace probdyn_controllers {

/// Return each joint's interface of the first kind, then of the second, and so on. An empty kind is left out.
inline std::vector<std::string> interface_names(const std::vector<std::string>& joints,
                                                const std::vector<std::string>& kinds) {
  std::vector<std::string> names;
  for (const std::string& kind : kinds) {
    for (std::size_t joint = 0; !kind.empty() && joint < joints.size(); ++joint) {
      names.push_back(joints[joint] + "/" + kind);
    }
  }
  return names;
}

}  // namespace probdyn_controllers
