// The core as C functions, so that the Python tests can drive it. A function that can refuse returns why, or
// "".
#include <nlohmann/json.hpp>

#include "probdyn/controller.hpp"
#include "probdyn/force_sensor.hpp"

using namespace probdyn;

namespace {

template <typename Work>
const char* refusal_of(const Work& work) {
  static std::string text;
  try {
    text.clear();
    work();
  } catch (const Refusal& refusal) {
    text = refusal.what();
  }
  return text.c_str();
}

Joints row(const double* table, Eigen::Index index, Eigen::Index count) {
  return Eigen::Map<const Eigen::ArrayXd>(table + index * count, count);
}

Settings read_settings(const nlohmann::json& given) {
  Settings settings;
  for (const auto& [name, list] : {std::pair{"stiffness", &settings.stiffness},
                                   {"damping", &settings.damping},
                                   {"max_effort", &settings.max_effort},
                                   {"max_effort_rate", &settings.max_effort_rate},
                                   {"max_departure", &settings.max_departure},
                                   {"max_speed", &settings.max_speed},
                                   {"max_tracking_error", &settings.max_tracking_error},
                                   {"driver_coulomb_share", &settings.driver_coulomb_share},
                                   {"driver_viscous_share", &settings.driver_viscous_share}}) {
    *list = given.value(name, *list);
  }
  settings.driver_adds_gravity = given.value("driver_adds_gravity", false);
  settings.commands_position = given.value("commands_position", false);
  settings.reference_lead = given.value("reference_lead", settings.reference_lead);
  return settings;
}

ReflexSettings read_reflex(const nlohmann::json& given) {
  return {given.value("reflex_force", 0.0), given.value("reflex_torque", std::vector<double>()),
          reaction_named(given.value("reflex_reaction", "hold"))};
}

}  // namespace

extern "C" {

const char* create(Controller** made, const char* snapshot, const char* settings) {
  return refusal_of([&] {
    const auto given = nlohmann::json::parse(settings);
    *made = new Controller(read_settings(given), parse_snapshot(snapshot, given.at("joints")));
  });
}

void destroy(Controller* controller) { delete controller; }

const char* offer(Controller* controller, const char* snapshot) {
  return refusal_of([&] { controller->offer(parse_snapshot(snapshot, controller->arm().joints)); });
}

const char* set_driver_tool(Controller* controller, const double* body, const char* link) {
  return refusal_of([&] { controller->set_driver_tool({body[0], {body[1], body[2], body[3]}, link}); });
}

const char* set_reflex(Controller* controller, const char* settings) {
  return refusal_of([&] { controller->set_reflex(read_reflex(nlohmann::json::parse(settings))); });
}

bool is_numb(const Controller* controller) { return controller->is_numb(); }

int activity(const Controller* controller) { return static_cast<int>(controller->activity()); }

void clear_fault(Controller* controller) { controller->clear_fault(); }

const char* fault(const Controller* controller) {
  return refusal_of([&] { throw Refusal(describe(controller->fault(), controller->arm().joints)); });
}

/// The table's rows are the state's three, the reference's three, and then the command's two. NaN s starts.
bool step(Controller* controller, double* table, double seconds) {
  const Eigen::Index count = controller->arm().unit.size();
  const State state{row(table, 0, count), row(table, 1, count), row(table, 2, count)};
  const Motion reference{row(table, 3, count), row(table, 4, count), row(table, 5, count)};
  const bool going =
      std::isnan(seconds) ? controller->start(state) : controller->update(state, reference, seconds);
  const Command& command = controller->command();
  std::copy(command.effort.begin(), command.effort.end(), table + 6 * count);
  std::copy(command.position.begin(), command.position.end(), table + 7 * count);
  return going;
}

/// Fill the table with the positions that the fallback commands, one row for each period.
void brake(const Controller* controller, double* table, int length, double period) {
  Setpoint setpoint = controller->braking();
  for (int index = 0; index < length; ++index) {
    setpoint.advance(setpoint.target(), false, period);
    table = std::copy(setpoint.now().position.begin(), setpoint.now().position.end(), table);
  }
}

/// Each state has the rows position, velocity and acceleration. Its torque takes the acceleration's place.
const char* evaluate(const char* text, const char* joints, double* states, int length) {
  return refusal_of([&] {
    const Snapshot snapshot = parse_snapshot(text, nlohmann::json::parse(joints));
    const Eigen::Index count = snapshot.arm.unit.size();
    Evaluator evaluator(snapshot.arm);
    Presliding memory = evaluator.presliding();
    evaluator.start(memory, row(states, 1, count));
    for (Eigen::Index index = 0; index < length; ++index) {
      double* state = states + 3 * count * index;
      const Motion motion{row(state, 0, count), row(state, 1, count), row(state, 2, count)};
      evaluator.place(motion.position);
      evaluator.travel(memory, motion.position - row(state, index > 0 ? -3 : 0, count));
      const Joints& torque =
          evaluator.torque(snapshot.parameters, memory, motion.velocity, motion.acceleration).whole;
      std::copy(torque.begin(), torque.end(), state + 2 * count);
    }
  });
}

const char* create_sensor(ForceSensor** made, const char* snapshot, const char* joints, const char* frame) {
  return refusal_of(
      [&] { *made = new ForceSensor(frame, 0.05, parse_snapshot(snapshot, nlohmann::json::parse(joints))); });
}

void destroy_sensor(ForceSensor* sensor) { delete sensor; }

const char* offer_to_sensor(ForceSensor* sensor, const char* snapshot) {
  return refusal_of([&] { sensor->offer(parse_snapshot(snapshot, sensor->arm().joints)); });
}

void tare(ForceSensor* sensor) { sensor->tare(); }

void set_followed(ForceSensor* sensor, bool followed) { sensor->set_followed(followed); }

const char* sensor_fault(const ForceSensor* sensor) {
  return refusal_of([&] { throw Refusal(describe(sensor->fault(), sensor->arm().joints)); });
}

/// The state has three rows. The readings are the wrench, the same before it is set to zero, its std, the
/// external torque and its std, and then 1 if a reflex with its default thresholds would act. NaN s starts.
bool sense(ForceSensor* sensor, const double* table, double seconds, double* readings) {
  const Eigen::Index count = sensor->arm().unit.size();
  const State state{row(table, 0, count), row(table, 1, count), row(table, 2, count)};
  const bool going = std::isnan(seconds) ? sensor->start(state) : sensor->update(state, seconds);
  const Observer& observer = sensor->observer();
  Eigen::Map<Eigen::VectorXd>(readings, 19 + 2 * count) << sensor->wrench(), observer.wrench().local(),
      observer.wrench().local_std(), observer.external().torque, observer.external().variance().sqrt(),
      Reflex(sensor->arm()).check(observer, true) ? 1 : 0;
  return going;
}
}
