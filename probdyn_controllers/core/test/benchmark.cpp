// benchmark SNAPSHOT JOINT...
//
// Prints the time of one `update` of the controller and of the force sensor, and of Pinocchio's `rnea` on the
// same arm, in the best of several rounds.
#include <chrono>
#include <iostream>
#include <pinocchio/algorithm/rnea.hpp>

#include "../src/pinocchio_model.hpp"
#include "exercise.hpp"

using namespace probdyn;

namespace {

constexpr int kStates = 500;
constexpr int kRounds = 400;

template <typename Work>
double microseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int step = 1; step < kStates; ++step) {
    work(step);
  }
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
         (kStates - 1);
}

}  // namespace

int main(int count, char** values) try {
  const Snapshot snapshot = read_snapshot(values[1], {values + 2, values + count});
  pinocchio::Model model = pinocchio_model(snapshot.arm);
  for (int body = 0; body < model.nv; ++body) {
    model.inertias[body + 1] = pinocchio::Inertia::FromDynamicParameters(snapshot.arm.urdf.col(body));
  }
  pinocchio::Data data(model);
  std::vector<Motion> states;
  const std::vector<State> reports = untouched(snapshot, kStates);
  std::vector<std::array<Eigen::VectorXd, 3>> vectors;
  for (int step = 0; step < kStates; ++step) {
    const Motion& state = states.emplace_back(sway(snapshot.arm, step * kPeriod));
    vectors.push_back({state.position, state.velocity, state.acceleration});
  }

  const auto compare = [&](const char* name, const auto& start, const auto& update) {
    double ours = 1e9;
    double theirs = 1e9;
    for (int round = 0; round < kRounds; ++round) {
      start();
      ours = std::min(ours, microseconds(update));
      theirs = std::min(theirs, microseconds([&](int step) {
                          pinocchio::rnea(model, data, vectors[step][0], vectors[step][1], vectors[step][2]);
                        }));
    }
    std::cout << name << ": update " << ours << " µs, rnea " << theirs << " µs, ratio " << ours / theirs
              << '\n';
  };
  const auto check = [&](Fault fault) {
    if (fault) {
      throw Refusal(describe(fault, snapshot.arm.joints));
    }
  };

  for (const bool busy : {false, true}) {
    Settings settings = busy_settings();
    settings.driver_adds_gravity = busy;
    Controller controller(settings, snapshot);
    const auto start = [&] {
      controller.start(reports[0]);
      if (busy) {
        controller.offer(snapshot);
      }
    };
    compare(busy ? "blending, with the driver's gravity" : "following", start,
            [&](int step) { controller.update(reports[step], states[step], kPeriod); });
    check(controller.fault());
  }
  ForceSensor sensor("", 1, snapshot);
  compare(
      "the force sensor", [&] { sensor.start(reports[0]); },
      [&](int step) { sensor.update(reports[step], kPeriod); });
  check(sensor.fault());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
