// What the user sets. `src/parameters.yaml` of the plugin describes each, with its default.
#pragma once

#include "probdyn/snapshot.hpp"

namespace probdyn {

/// A list has one value, or one per joint. An empty one takes its default from the arm.
struct Settings {
  std::vector<double> stiffness, damping;
  std::vector<double> max_effort, max_effort_rate, max_departure, max_speed;
  std::vector<double> max_tracking_error, max_reference_distance, max_velocity_mismatch;
  std::vector<double> driver_coulomb_share, driver_viscous_share;
  bool driver_adds_gravity = false;
  bool commands_position = false;
  double model_ramp = 0.5;
  double state_timeout = 0.05;
  double reference_timeout = 0.05;
  double reference_lead = 1;  // cycles
};

/// Return a list with a value for every joint, or `absent` if it is empty. Throws `Refusal` with its `name`.
Joints per_joint(const std::string& name, const std::vector<double>& values, const Joints& absent);

enum class Reaction : std::uint8_t { hold, floats, back_off };

/// Return the reaction that the parameter names. Throws `Refusal`.
Reaction reaction_named(const std::string& name);

/// These may change while running. A zero takes its default from the arm.
struct ReflexSettings {
  double force = 0;
  std::vector<double> torque;
  Reaction reaction = Reaction::hold;
};

/// The settings' lists for one arm, with a value for every joint.
struct Limits {
  /// Throws `Refusal`.
  Limits(const Settings& settings, const Arm& arm);

  Joints stiffness, damping;
  Joints effort, effort_rate, departure, speed;
  Joints tracking_error, reference_distance, velocity_mismatch;
  Joints coulomb_share, viscous_share;
};

/// A point mass that the driver has been told of, at `center` in the frame of `link`.
struct Tool {
  double mass = 0;
  Eigen::Vector3d center = Eigen::Vector3d::Zero();
  std::string link;
};

/// Return what a tool adds to the arm's masses and first moments. Throws `Refusal`.
Inertias tool_inertias(const Tool& tool, const Arm& arm);

}  // namespace probdyn
