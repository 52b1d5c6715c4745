// What the Python package has learned about an arm, as plain numbers. control/realtime.py has the format.
#pragma once

#include <Eigen/Geometry>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace probdyn {

inline constexpr int kMostJoints = 32;
inline constexpr int kMostBodies = 64;
inline constexpr std::size_t kMostSnapshotBytes = 4'000'000;
inline constexpr double kNothing = std::numeric_limits<double>::quiet_NaN();

/// One value per joint, held in place so that it never allocates.
using Joints = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, kMostJoints, 1>;

inline Joints clip(const Joints& values, const Joints& bound) { return values.max(-bound).min(bound); }

inline constexpr double kTurn = 2 * M_PI;

/// Return the distance by the short way round, at the joints where `wrapping` is 1.
inline Joints shortest(const Joints& distance, const Joints& wrapping) {
  const bool far = (distance.abs() > kTurn / 2).any();
  return far ? Joints(distance - wrapping * kTurn * (distance / kTurn).round()) : distance;
}

/// Return the share of its way that a low-pass with this time constant goes in some seconds.
inline double low_pass(double time_constant, double seconds) { return seconds / (seconds + time_constant); }

/// Per body m, m·c (3) and Ixx, Ixy, Iyy, Ixz, Iyz, Izz about its joint. They need not be a possible body's.
using Inertias = Eigen::Matrix<double, 10, Eigen::Dynamic>;

/// Bad input. The message is one line that names the cause.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A body, and the joint that moves it by `multiplier` times the position of `joint`.
struct Body {
  int parent = -1;  // an earlier body, or -1 for the base
  Eigen::Isometry3d placement = Eigen::Isometry3d::Identity();
  Eigen::Vector3d axis = Eigen::Vector3d::UnitZ();
  bool slides = false;
  int joint = 0;
  double multiplier = 1;
};

/// A named link, fixed to a body.
struct Link {
  int body = 0;
  Eigen::Isometry3d placement = Eigen::Isometry3d::Identity();
};

/// The column of a drive term, as in the Python package's `dynamics/terms.py`.
/// Only snapshots of version 1 have `torque`.
enum class Kind { acceleration, velocity, tanh, root, dahl, one, stretch, sin, cos, weight, torque };

struct Term {
  Kind kind = Kind::one;
  double constant = 0;
  bool by_load = false;
  bool at_motor = false;
  bool friction = false;
};

/// All that learning leaves as it is. A limit that the URDF omits is infinite.
struct Arm {
  std::vector<std::string> joints;
  std::vector<Body> bodies;
  std::map<std::string, Link> links;
  std::vector<Term> terms;
  Eigen::Vector3d gravity = Eigen::Vector3d::Zero();  // as the settings and the driver have it
  Eigen::MatrixXd transmission;                       // motor speed is this times joint speed
  Inertias urdf;
  Joints continuous;  // 1 or 0
  Joints unit;        // a comparable travel for each joint, in rad or m
  Joints lower, upper, max_speed, max_effort;
  std::string tool;                               // one of `links`
  Eigen::Vector3d tip = Eigen::Vector3d::Zero();  // where it is usually touched, in its body's frame
  double usual_force = 0;                         // N; about the weight of a usual load
};

/// How far a model has been borne out, as in the Python package's `estimator/gate.py`. More is better.
enum class Standing : std::uint8_t { unproven, young, saved, checked };

/// What the estimator says of its model, and of the efforts from which it learned.
struct Status {
  Standing standing = Standing::saved;
  double declaration = 0;  // another number for each load that the user declares, and zero before any
  Joints effort_scale;     // from the driver's units to torque; NaN if the estimator has other efforts
  double effort_lag = 0;   // s
  bool effort_without_gravity = false;
};

/// What the observer needs beside the model's mean, as the Python package's `control/sensing.py` has it.
struct Sensing {
  bool is_known = false;  // or else it is guessed from the URDF, for a snapshot that lacks it
  Joints position_scale;
  double delay = 0, smoothing = 0;  // s
  Joints lead;                      // s by which each effort is ahead of that
  Joints noise, error, far_error;   // variances
  Joints low, high;                 // the poses that were learned
  Joints breakaway, breakaway_per_load;
};

/// All that a new snapshot may change. The torque is linear in each array, so they can be blended.
struct Parameters {
  Inertias learned;        // with the payloads
  Inertias payload;        // those alone
  Inertias driver;         // the masses with which the arm's driver compensates gravity
  Eigen::ArrayXXd drives;  // one row per joint, and one column per term
  Eigen::Vector3d gravity = Eigen::Vector3d::Zero();  // the arm's, turned by the base's tilt
  Status status;
  Sensing sensing;
};

struct Snapshot {
  Arm arm;
  Parameters parameters;
};

/// Return the snapshot in `text`, with its joints in the given order. Throws `Refusal`.
Snapshot parse_snapshot(const std::string& text, const std::vector<std::string>& joints);

/// The same for a file.
Snapshot read_snapshot(const std::string& path, const std::vector<std::string>& joints);

/// Throw `Refusal` unless the parameters of the arm `theirs` mean the same for `ours`.
void check_same_arm(const Arm& ours, const Arm& theirs);

}  // namespace probdyn
