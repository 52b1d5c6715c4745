// try_snapshots JOINT... -- GOOD FILE...
//
// Offers each file to a running controller, and prints a line for each: "taken", or why it was refused.
#include <algorithm>
#include <iostream>

#include "exercise.hpp"

using namespace probdyn;

namespace {

bool runs_within_limits(Controller& controller) {
  const Motion first = sway(controller.arm(), 0);
  if (!controller.start(reported(first))) {
    return true;
  }
  for (int step = 1; step < 4; ++step) {
    const Motion now = sway(controller.arm(), step * kPeriod);
    controller.update(reported(now), now, kPeriod);
  }
  return (controller.command().effort.abs() <= controller.arm().max_effort).all();
}

bool is_finite_or_says_why(const Snapshot& snapshot) {
  ForceSensor sensor("", 1, snapshot);
  sensor.start(reported(sway(snapshot.arm, 0)));
  sensor.tare();
  for (int step = 1; step < 4; ++step) {
    sensor.update(reported(sway(snapshot.arm, step * 0.05)), 0.05);
  }
  return sensor.fault() || sensor.wrench().allFinite();
}

}  // namespace

int main(int count, char** values) try {
  const std::vector<std::string> words(values + 1, values + count);
  const auto files = std::find(words.begin(), words.end(), "--");
  const std::vector<std::string> joints(words.begin(), files);
  Controller running(busy_settings(), read_snapshot(files[1], joints));
  bool sound = true;
  for (auto file = files + 2; file != words.end(); ++file) {
    try {
      const Snapshot snapshot = read_snapshot(*file, joints);
      Controller fresh(busy_settings(), snapshot);
      sound = runs_within_limits(fresh) && is_finite_or_says_why(snapshot) && sound;
      running.offer(snapshot);
      std::cout << "taken\n";
    } catch (const Refusal& refusal) {
      std::cout << refusal.what() << '\n';
    }
    sound = runs_within_limits(running) && sound;
  }
  return sound ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
