// How a controller that gives up tells the one that takes over where the arm is. Its states may be lost by
// then.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <probdyn/setpoint.hpp>

namespace probdyn_controllers {

/// One joint's way to rest. All controllers of that joint in the process share it.
struct HandOver {
  using Clock = std::chrono::steady_clock;

  /// This allocates and locks, so it is not for the real-time thread.
  static std::vector<HandOver*> of(const std::vector<std::string>& joints) {
    static std::mutex mutex;
    static std::map<std::string, HandOver> all;
    const std::lock_guard lock(mutex);
    std::vector<HandOver*> found;
    found.reserve(joints.size());
    for (const std::string& joint : joints) {
      found.push_back(&all[joint]);
    }
    return found;
  }

  void leave(const probdyn::Setpoint& braking, Eigen::Index joint) {
    position = braking.now().position[joint];
    velocity = braking.now().velocity[joint];
    target = braking.target().position[joint];
    expiry = Clock::now() + std::chrono::seconds(1);  // the manager switches within the same cycle
  }

  /// Return whether the values are fresh. They serve once.
  bool take() { return Clock::now() < expiry.exchange(Clock::time_point::min()); }

  std::atomic<double> position = 0, velocity = 0, target = 0;
  std::atomic<Clock::time_point> expiry = Clock::time_point::min();
};

}  // namespace probdyn_controllers
