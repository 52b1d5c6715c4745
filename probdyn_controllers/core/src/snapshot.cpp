#include "probdyn/snapshot.hpp"

#include <algorithm>
#include <boost/crc.hpp>
#include <cmath>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>
#include <numeric>

namespace probdyn {
namespace {

using Json = nlohmann::json;

constexpr int kVersion = 2;
constexpr int kDeepest = 8;
constexpr std::size_t kMostTerms = 64;
constexpr double kLargest = 1e12;  // no arm has a larger value, and their products stay finite
constexpr double kTolerance = 1e-7;
constexpr double kUsualWeight = 1.5;    // N for each kg of the arm, as the Python package's `usual_force`
constexpr double kGuessedError = 0.01;  // of a joint's effort limit
constexpr double kStrongest = 10;       // m; times the usual force, that stands for a limit that is missing
constexpr double kInfinity = std::numeric_limits<double>::infinity();

void require(bool sound, const std::string& fault) {
  if (!sound) {
    throw Refusal("the snapshot is damaged: " + fault + "; export it again");
  }
}

// Of the values and not of the text, so that a file may be saved with other line ends or indentation.
// The parser has bounded the depth.
void add_to_checksum(const Json& value, boost::crc_32_type& sum) {
  if (value.is_structured()) {
    for (const Json& each : value) {
      add_to_checksum(each, sum);
    }
  } else if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    sum.process_bytes(text.data(), text.size());
  } else if (!value.is_null()) {
    const double number = value.is_boolean() ? static_cast<double>(value.get<bool>()) : value.get<double>();
    sum.process_bytes(&number, sizeof number);
  }
}

double number(const Json& value) {
  const auto found = value.get<double>();
  require(std::abs(found) <= kLargest, "a number is absurdly large");
  return found;
}

int index(const Json& value, int least, std::size_t count) {
  const double found = number(value);
  require(found >= least && found < static_cast<double>(count) && found == std::floor(found),
          "an index is out of range");
  return static_cast<int>(found);
}

const Json& list(const Json& value, std::size_t least, std::size_t most) {
  require(value.is_array() && value.size() >= least && value.size() <= most, "a list has the wrong length");
  return value;
}

Eigen::VectorXd numbers(const Json& value, std::size_t count) {
  Eigen::VectorXd found(list(value, count, count).size());
  std::transform(value.begin(), value.end(), found.begin(), number);
  return found;
}

Eigen::Isometry3d placement(const Json& value) {
  Eigen::Isometry3d found = Eigen::Isometry3d::Identity();
  found.linear() = numbers(value.at("rotation"), 9).reshaped<Eigen::RowMajor>(3, 3);
  found.translation() = numbers(value.at("translation"), 3);
  require(found.linear().isUnitary(kTolerance) && found.linear().determinant() > 0, "a rotation is none");
  return found;
}

std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) {
    text += (text.empty() ? "" : ", ") + Json(name).dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  return text;
}

// Return the snapshot's index of each wanted joint.
std::vector<int> read_joints(const Json& joints, Arm& arm) {
  std::vector<std::string> names;
  for (const Json& joint : list(joints, 1, kMostJoints)) {
    names.push_back(joint.at("name").get<std::string>());
  }
  std::vector<int> order;
  for (const std::string& name : arm.joints) {
    order.push_back(static_cast<int>(std::find(names.begin(), names.end(), name) - names.begin()));
  }
  std::vector<int> all(names.size());
  std::iota(all.begin(), all.end(), 0);
  if (!std::is_permutation(order.begin(), order.end(), all.begin(), all.end())) {
    throw Refusal("the snapshot is for the joints " + listed(names) + ", not " + listed(arm.joints));
  }
  const auto column = [&](const char* key, double absent) {
    Joints found(order.size());
    std::transform(order.begin(), order.end(), found.begin(), [&](int place) {
      const Json& value = joints.at(place).at(key);
      return value.is_null() ? absent : number(value);
    });
    return found;
  };
  arm.continuous = (column("continuous", 0) != 0).cast<double>();
  arm.unit = column("unit", 0);
  arm.lower = column("lower", -kInfinity);
  arm.upper = column("upper", kInfinity);
  arm.max_speed = column("max_speed", kInfinity);
  arm.max_effort = column("max_effort", kInfinity);
  require((arm.unit > 0 && arm.max_speed > 0 && arm.max_effort > 0 && arm.lower <= arm.upper).all(),
          "a joint's limits are impossible");
  return order;
}

void read_bodies(const Json& bodies, const std::vector<int>& order, Snapshot& snapshot) {
  auto& [arm, parameters] = snapshot;
  const auto count = static_cast<Eigen::Index>(list(bodies, order.size(), kMostBodies).size());
  arm.urdf = parameters.learned = parameters.payload = parameters.driver = Inertias::Zero(10, count);
  for (Eigen::Index place = 0; place < count; ++place) {
    const Json& given = bodies.at(place);
    Body body;
    body.parent = index(given.at("parent"), -1, place);
    body.placement = placement(given);
    body.axis = numbers(given.at("axis"), 3);
    require(std::abs(body.axis.norm() - 1) < kTolerance, "an axis is no unit vector");
    body.slides = given.at("slides").get<bool>();
    const int joint = index(given.at("joint"), 0, order.size());
    body.joint = static_cast<int>(std::find(order.begin(), order.end(), joint) - order.begin());
    body.multiplier = number(given.at("multiplier"));
    arm.bodies.push_back(body);
    arm.urdf.col(place) = numbers(given.at("urdf"), 10);
    parameters.learned.col(place) = numbers(given.at("learned"), 10);
    parameters.driver.col(place) = numbers(given.at("driver"), 10);
    for (const Json& link : given.at("links")) {
      arm.links[link.at("name").get<std::string>()] = {static_cast<int>(place), placement(link)};
    }
  }
}

bool same_term(const Term& left, const Term& right) {
  return left.kind == right.kind && left.constant == right.constant && left.by_load == right.by_load &&
         left.at_motor == right.at_motor && left.friction == right.friction;
}

// Version 1 lacked the first five of these, and alone has the last. With all of them in the same places,
// a snapshot of either version can follow one of the other.
const std::vector<Term>& versioned_terms() {
  static const std::vector<Term> terms = {{Kind::tanh, 0.5, false, true, true},
                                          {Kind::dahl, 0.15, false, true, true},
                                          {Kind::sin, 4},
                                          {Kind::cos, 4},
                                          {Kind::weight},
                                          {Kind::torque}};
  return terms;
}

void read_terms(const Json& terms, const std::vector<int>& order, Snapshot& snapshot) {
  static const std::map<std::string, Kind> kinds = {{"acceleration", Kind::acceleration},
                                                    {"velocity", Kind::velocity},
                                                    {"tanh", Kind::tanh},
                                                    {"root", Kind::root},
                                                    {"dahl", Kind::dahl},
                                                    {"one", Kind::one},
                                                    {"stretch", Kind::stretch},
                                                    {"sin", Kind::sin},
                                                    {"cos", Kind::cos},
                                                    {"weight", Kind::weight},
                                                    {"torque", Kind::torque}};
  std::vector<Term>& known = snapshot.arm.terms;
  Eigen::ArrayXXd& drives = snapshot.parameters.drives;
  const auto joints = static_cast<Eigen::Index>(order.size());
  const std::vector<Term>& versioned = versioned_terms();
  Eigen::ArrayXXd last = Eigen::ArrayXXd::Zero(joints, static_cast<Eigen::Index>(versioned.size()));
  drives.resize(joints, static_cast<Eigen::Index>(list(terms, 0, kMostTerms).size()) + last.cols());
  for (const Json& given : terms) {
    const auto kind = kinds.find(given.at("kind").get<std::string>());
    if (kind == kinds.end()) {
      throw Refusal("the model has the term " + listed({given.at("name").get<std::string>()}) +
                    ", which only Python can evaluate: learn a model with the built-in terms");
    }
    const Term term{kind->second, number(given.at("constant")), given.at("by_load").get<bool>(),
                    given.at("at_motor").get<bool>(), given.at("friction").get<bool>()};
    require(term.constant > 1 / kLargest || (term.kind != Kind::tanh && term.kind != Kind::dahl),
            "a friction term has no width");
    const Eigen::ArrayXd values = numbers(given.at("values"), order.size())(order);
    const auto same = std::find_if(versioned.begin(), versioned.end(),
                                   [&term](const Term& other) { return same_term(term, other); });
    if (same != versioned.end()) {
      last.col(same - versioned.begin()) += values;
    } else {
      drives.col(static_cast<Eigen::Index>(known.size())) = values;
      known.push_back(term);
    }
  }
  known.insert(known.end(), versioned.begin(), versioned.end());
  drives.conservativeResize(joints, static_cast<Eigen::Index>(known.size()));
  drives.rightCols(last.cols()) = last;
}

void read_status(const Json& model, const std::vector<int>& order, Parameters& parameters) {
  Status& status = parameters.status;
  status.effort_scale = Joints::Constant(static_cast<Eigen::Index>(order.size()), kNothing);
  if (const auto given = model.find("status"); given != model.end()) {
    status.standing = static_cast<Standing>(index(given->at("standing"), 0, 4));
    status.declaration = number(given->at("declaration"));
    status.effort_lag = number(given->at("effort_lag"));
    status.effort_without_gravity = given->at("effort_without_gravity").get<bool>();
    require(status.effort_lag >= 0, "the effort's lag is negative");
    if (!given->at("effort_scale").is_null()) {
      status.effort_scale = numbers(given->at("effort_scale"), order.size())(order);
    }
    parameters.payload.reshaped() = numbers(given->at("payload"), parameters.payload.size());
  }
}

// Stand in for what a snapshot lacks: the last body is the tool, and a joint errs by a share of its torque.
void guess_sensing(Snapshot& snapshot) {
  auto& [arm, parameters] = snapshot;
  const auto last = std::max_element(
      arm.links.begin(), arm.links.end(),
      [](const auto& left, const auto& right) { return left.second.body < right.second.body; });
  require(last != arm.links.end(), "it has no links");
  arm.tool = last->first;
  arm.usual_force = kUsualWeight * std::max(arm.urdf.row(0).sum(), 1.0);
  Sensing& sensing = parameters.sensing;
  const Joints zero = Joints::Zero(arm.unit.size());
  sensing.lead = sensing.far_error = sensing.low = sensing.high = zero;
  sensing.breakaway = sensing.breakaway_per_load = zero;
  sensing.position_scale = zero + 1;
  sensing.noise = sensing.error = (kGuessedError * arm.max_effort.min(kStrongest * arm.usual_force)).square();
}

void read_sensing(const Json& given, const std::vector<int>& order, Snapshot& snapshot) {
  auto& [arm, parameters] = snapshot;
  arm.tool = given.at("tool").get<std::string>();
  require(arm.links.count(arm.tool) > 0, "its tool is no link");
  arm.tip = arm.links.at(arm.tool).placement * Eigen::Vector3d(numbers(given.at("tip"), 3));
  arm.usual_force = number(given.at("usual_force"));
  Sensing& sensing = parameters.sensing;
  sensing.is_known = true;
  sensing.delay = number(given.at("delay"));
  sensing.smoothing = number(given.at("smoothing"));
  for (const auto& [name, values] : {std::pair{"position_scale", &sensing.position_scale},
                                     {"lead", &sensing.lead},
                                     {"noise", &sensing.noise},
                                     {"error", &sensing.error},
                                     {"far_error", &sensing.far_error},
                                     {"low", &sensing.low},
                                     {"high", &sensing.high},
                                     {"breakaway", &sensing.breakaway},
                                     {"breakaway_per_load", &sensing.breakaway_per_load}}) {
    *values = numbers(given.at(name), order.size())(order);
  }
  require(arm.usual_force > 0 && sensing.delay >= 0 && sensing.smoothing >= 0 &&
              (sensing.noise >= 0 && sensing.error > 0 && sensing.far_error >= 0).all(),
          "a lag or a spread is impossible");
}

Snapshot read_model(const Json& model, const std::vector<std::string>& joints) {
  Snapshot snapshot;
  Arm& arm = snapshot.arm;
  arm.joints = joints;
  const std::vector<int> order = read_joints(model.at("joints"), arm);
  read_bodies(model.at("bodies"), order, snapshot);
  read_terms(model.at("terms"), order, snapshot);
  read_status(model, order, snapshot.parameters);
  if (model.contains("sensing")) {
    read_sensing(model.at("sensing"), order, snapshot);
  } else {
    guess_sensing(snapshot);
  }
  arm.gravity = numbers(model.at("gravity"), 3);
  snapshot.parameters.gravity = numbers(model.value("learned_gravity", model.at("gravity")), 3);
  const Eigen::MatrixXd transmission = numbers(model.at("transmission"), order.size() * order.size())
                                           .reshaped<Eigen::RowMajor>(order.size(), order.size());
  arm.transmission = transmission(order, order);
  require(arm.transmission.fullPivLu().isInvertible(), "the transmission is singular");
  return snapshot;
}

template <typename Left, typename Right>
bool close(const Left& left, const Right& right) {
  return left.rows() == right.rows() && left.cols() == right.cols() &&
         ((left - right).array().abs() <= kTolerance).all();
}

bool same_body(const Body& left, const Body& right) {
  return left.parent == right.parent && left.slides == right.slides && left.joint == right.joint &&
         close(left.placement.matrix(), right.placement.matrix()) && close(left.axis, right.axis) &&
         left.multiplier == right.multiplier;
}

}  // namespace

Snapshot parse_snapshot(const std::string& text, const std::vector<std::string>& joints) {
  if (text.size() > kMostSnapshotBytes) {
    throw Refusal("the snapshot is over the limit of 4 MB, so it is no snapshot");
  }
  try {
    const Json document = Json::parse(text, [](int depth, Json::parse_event_t, const Json&) {
      require(depth <= kDeepest, "it is nested too deeply");
      return true;
    });
    require(document.at("format") == "probdyn snapshot", "it is another kind of file");
    if (number(document.at("version")) > kVersion) {
      throw Refusal("the snapshot has version " + document.at("version").dump() +
                    ", from a later release: upgrade probdyn_controllers");
    }
    boost::crc_32_type sum;
    add_to_checksum(document.at("model"), sum);
    require((document.at("version") == 1 || document.at("version") == kVersion) &&
                document.at("crc32") == sum.checksum(),
            "its checksum is wrong");
    return read_model(document.at("model"), joints);
  } catch (const Json::exception&) {
    throw Refusal(
        "the snapshot is damaged, cut short or no snapshot: make it with "
        "`probdyn export --format snapshot`");
  }
}

Snapshot read_snapshot(const std::string& path, const std::vector<std::string>& joints) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kMostSnapshotBytes + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (file.gcount() == 0 && !file.eof()) {
    throw Refusal("cannot read the snapshot " + listed({path}) + ": check the path");
  }
  text.resize(file.gcount());
  return parse_snapshot(text, joints);
}

void check_same_arm(const Arm& ours, const Arm& theirs) {
  const auto check = [](bool same, const std::string& what) {
    if (!same) {
      throw Refusal("the snapshot is for an arm with other " + what +
                    ": configure the controller again to change the arm");
    }
  };
  check(std::equal(ours.bodies.begin(), ours.bodies.end(), theirs.bodies.begin(), theirs.bodies.end(),
                   same_body),
        "geometry");
  check(close(ours.urdf, theirs.urdf), "inertias in its URDF");
  check(close(ours.gravity, theirs.gravity), "gravity");
  check(close(ours.transmission, theirs.transmission), "couplings between its motors");
  check(std::equal(ours.terms.begin(), ours.terms.end(), theirs.terms.begin(), theirs.terms.end(), same_term),
        "drive terms");
}

}  // namespace probdyn
