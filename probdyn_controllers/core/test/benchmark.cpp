// benchmark SNAPSHOT JOINT...
//
// Prints the time of one `update`, and of Pinocchio's `rnea` on the same arm, in the best of several rounds.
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
  std::vector<State> reports;
  std::vector<std::array<Eigen::VectorXd, 3>> vectors;
  for (int step = 0; step < kStates; ++step) {
    const Motion& state = states.emplace_back(sway(snapshot.arm, step * kPeriod));
    reports.push_back(reported(state));
    vectors.push_back({state.position, state.velocity, state.acceleration});
  }

  for (const bool busy : {false, true}) {
    Settings settings = busy_settings();
    settings.driver_adds_gravity = busy;
    Controller controller(settings, snapshot);
    double ours = 1e9;
    double theirs = 1e9;
    for (int round = 0; round < kRounds; ++round) {
      controller.start(reports[0]);
      if (busy) {
        controller.offer(snapshot);
      }
      ours = std::min(ours, microseconds([&](int step) {
                        reports[step].effort = controller.command().effort;
                        controller.update(reports[step], states[step], kPeriod);
                      }));
      theirs = std::min(theirs, microseconds([&](int step) {
                          pinocchio::rnea(model, data, vectors[step][0], vectors[step][1], vectors[step][2]);
                        }));
    }
    if (controller.fault()) {
      throw Refusal(describe(controller.fault(), snapshot.arm.joints));
    }
    std::cout << (busy ? "blending, with the driver's gravity" : "following") << ": update " << ours
              << " µs, rnea " << theirs << " µs, ratio " << ours / theirs << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
