#include "probdyn/fault.hpp"

namespace probdyn {

std::string describe(Fault fault, const std::vector<std::string>& joints) {
  const std::string joint = fault.joint < 0 ? "" : joints.at(static_cast<std::uint8_t>(fault.joint));
  switch (fault.cause) {
    case Cause::none:
      return "";
    case Cause::speed:
      return "the speed of " + joint + " was a fifth over 'max_speed'";
    case Cause::tracking:
      return "the tracking error of " + joint + " was over 'max_tracking_error'";
    case Cause::reference_outside:
      return "the reference of " + joint + " left the position or speed limits";
    case Cause::reference_jumps:
      return "the reference of " + joint + " jumped by over 'max_reference_distance'";
    case Cause::reference_lost:
      return "the reference stopped in mid-motion";
    case Cause::hit:
      return "reflex: the force on the arm was over 'reflex_force'";
    case Cause::joint_hit:
      return "reflex: the external torque at " + joint + " was over 'reflex_torque'";
    case Cause::states_invalid:
      return "the joint states are not finite, jump or repeat";
    case Cause::states_repeat:
      return "the joint states repeat, though the arm should be moving";
    case Cause::states_disagree:
      return "the reported velocity of " + joint +
             " and its change of position differ by over 'max_velocity_mismatch'";
    case Cause::swings:
      return joint + " swings ever harder: check the gains and the commands' delay";
    case Cause::unrest:
      return joint + " does not come to rest";
    case Cause::commands_late:
      return "the commands come late: the arm goes on as if it did not get them";
    case Cause::driver_pushes:
      return "the driver adds a torque at " + joint +
             " that no load of the model explains: check its load, 'driver_urdf' and 'effort_scale'";
    case Cause::unsupported:
      return "the torque that lets " + joint + " float is beyond 'max_departure' or 'max_effort'";
    case Cause::torque_invalid:
      return "the control law or the model gave a torque that is not finite";
    case Cause::unproven:
      return "the model is not proven: let the estimator learn from more motion";
    case Cause::efforts_unknown:
      return "the snapshot does not describe these efforts: export it again, from a model that was learned "
             "from the hardware's own";
    case Cause::effort_dead:
      return "the effort of " + joint + " is missing, zero or does not change: check the driver";
    case Cause::never_untouched:
      return "it has felt a force ever since it started: let go of the arm, declare its load, or call ~/tare "
             "before a controller follows";
  }
  return "";
}

}  // namespace probdyn
