#include "probdyn/evaluator.hpp"

#include <algorithm>

namespace probdyn {
namespace {

constexpr double kSliding = 0.1;   // rad/s; a joint that starts faster has its friction fully built up
constexpr double kCreep = 0.02;    // rad/s; a slower joint sticks and slips
constexpr double kSaturated = 20;  // from here on tanh is one, and exp of minus twice that is nothing

// Eigen works on several values at once in exp, but not in tanh.
Joints quick_tanh(const Joints& values) {
  return 1 - 2 / ((2 * values.min(kSaturated).max(-kSaturated)).exp() + 1);
}

}  // namespace

Evaluator::Evaluator(const Arm& arm)
    : bodies_(arm),
      urdf_(arm.urdf),
      terms_(arm.terms),
      to_motor_speed_(arm.transmission),
      to_joint_torque_(arm.transmission.transpose()),
      to_motor_torque_(to_joint_torque_.inverse()),
      to_joint_band_(to_joint_torque_.cwiseAbs()),
      coupled_(!arm.transmission.isIdentity(0)),
      bounded_(1 - arm.continuous),
      columns_(Eigen::ArrayXXd::Zero(bounded_.size(), static_cast<Eigen::Index>(terms_.size()))) {
  for (const Term& term : terms_) {
    const auto alike = [&term](const Term& other) {
      return other.kind == term.kind && other.constant == term.constant;
    };
    sources_.push_back(std::find_if(terms_.begin(), terms_.end(), alike) - terms_.begin());
  }
}

void Evaluator::start(Presliding& memory, const Joints& velocity) const {
  memory.colwise() = quick_tanh(through(to_motor_speed_, velocity) / kSliding);
}

void Evaluator::travel(Presliding& memory, const Joints& distance) const {
  const Joints turned = through(to_motor_speed_, distance);
  const Joints direction = turned.sign();
  for (Eigen::Index place = 0; place < columns_.cols(); ++place) {
    if (terms_[place].kind == Kind::dahl && sources_[place] == place) {
      const Joints kept = (turned.abs() * (-1 / terms_[place].constant)).max(-2 * kSaturated).exp();
      memory.col(place) = direction + (memory.col(place) - direction) * kept;
    }
  }
}

void Evaluator::place(const Joints& position) {
  bodies_.place(position);
  weighed_under_.setConstant(kNothing);
  // A wave of twice the last one's frequency follows from that one, at far less cost.
  double cycles = 0;
  Joints sine, cosine;
  for (Eigen::Index place = 0; place < columns_.cols(); ++place) {
    const Term& term = terms_[place];
    if (term.kind == Kind::one) {
      columns_.col(place) = 1;
    } else if (term.kind == Kind::stretch) {
      columns_.col(place) = position * bounded_;
    } else if (term.kind == Kind::sin || term.kind == Kind::cos) {
      if (cycles == 0 || (term.constant != cycles && term.constant != 2 * cycles)) {
        sine = (term.constant * position).sin();
        cosine = (term.constant * position).cos();
      } else if (term.constant != cycles) {
        const Joints doubled = 2 * sine * cosine;
        cosine = 1 - 2 * sine.square();
        sine = doubled;
      }
      cycles = term.constant;
      columns_.col(place) = term.kind == Kind::sin ? sine : cosine;
    }
  }
}

const Torque& Evaluator::torque(const Parameters& parameters, const Presliding& memory,
                                const Joints& velocity, const Joints& acceleration) {
  bodies_.move(velocity, acceleration, parameters.gravity);
  torque_.urdf = bodies_.torque(urdf_);
  if (weighed_under_ != parameters.gravity) {
    weighed_under_ = parameters.gravity;
    torque_.weight = bodies_.gravity(urdf_, parameters.gravity);
  }
  const Joints speed = through(to_motor_speed_, velocity);
  const Joints rate = through(to_motor_speed_, acceleration);
  load_ = through(to_motor_torque_, torque_.urdf).abs();

  // Columns 0 to 2 are viscous friction, dry friction and the rest, at the joints; 3 to 5 are at the motors.
  Eigen::Array<double, Eigen::Dynamic, 6, Eigen::ColMajor, kMostJoints> sums(speed.size(), 6);
  sums.setZero();
  for (Eigen::Index place = 0; place < columns_.cols(); ++place) {
    const Term& term = terms_[place];
    if (sources_[place] == place) {
      fill_column(place, speed, rate);
    }
    const int part = term.friction ? static_cast<int>(term.kind != Kind::velocity) : 2;
    auto sum = sums.col(term.at_motor && coupled_ ? part + 3 : part);
    const auto added =
        (term.kind == Kind::dahl ? memory : columns_).col(sources_[place]) * parameters.drives.col(place);
    if (term.by_load) {
      sum += added * load_;
    } else {
      sum += added;
    }
  }
  for (int part = 0; coupled_ && part < 3; ++part) {
    sums.col(part) += through(to_joint_torque_, sums.col(part + 3));
  }
  torque_.viscous = sums.col(0);
  torque_.dry = sums.col(1);
  torque_.whole = bodies_.torque(parameters.learned) + sums.col(0) + sums.col(1) + sums.col(2);
  return torque_;
}

Joints Evaluator::momentum(const Parameters& parameters, const Joints& velocity) {
  bodies_.move(0 * velocity, velocity, Eigen::Vector3d::Zero());
  Joints found = bodies_.torque(parameters.learned);
  for (Eigen::Index place = 0; place < columns_.cols(); ++place) {
    if (terms_[place].kind == Kind::acceleration) {
      found += through(to_joint_torque_, parameters.drives.col(place) * through(to_motor_speed_, velocity));
    }
  }
  return found;
}

Joints Evaluator::friction_band(const Sensing& sensing, const Joints& velocity) const {
  const Joints stuck =
      (through(to_motor_speed_, velocity).square() * (-0.5 / (kCreep * kCreep))).max(-kSaturated).exp();
  return through(to_joint_band_, stuck * (sensing.breakaway + sensing.breakaway_per_load * load_));
}

Joints Evaluator::through(const Eigen::MatrixXd& coupling, const Joints& values) const {
  return coupled_ ? Joints(coupling.lazyProduct(values.matrix())) : values;
}

void Evaluator::fill_column(Eigen::Index place, const Joints& speed, const Joints& rate) {
  auto column = columns_.col(place);
  const double constant = terms_[place].constant;
  switch (terms_[place].kind) {
    case Kind::acceleration:
      column = rate;
      break;
    case Kind::velocity:
      column = speed;
      break;
    case Kind::tanh:
      column = quick_tanh(speed * (1 / constant));
      break;
    case Kind::root:
      column = speed.sign() * speed.abs().sqrt();
      break;
    case Kind::weight:
      column = torque_.weight;
      break;
    case Kind::torque:
      column = torque_.urdf;
      break;
    default:  // these follow from the pose or the path
      break;
  }
}

}  // namespace probdyn
