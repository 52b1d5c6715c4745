"""The constants of learning. One set serves all arms, so none is in N·m."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """Distances are in joint units (`Robot.unit`), and speeds in those per second."""

    # Rows
    segment: float = 0.5  # s that are tested, and then learned, at a time
    least_travel: float = 0.005  # distance that some joint covers in a quarter of a second, if the arm moves
    stuck_weight: float = 0.1  # share; a stuck joint's effort says little, as friction holds the rest
    warm_up: float = 5.0  # s of motion, before which the model's own error cannot be told from a contact
    young_until: float = 30.0  # s of motion, before which that error may still pass for a light one

    # The prior
    scale_over_error: float = 10.0  # a joint's torque scale over the URDF's RMS error in motion
    guess_seconds: float = 1.0  # s of a joint's motion that count as much as the guess at that scale
    unseen: float = 4.0  # times that guess, before any motion; gears can take more than the links do
    unseen_friction: float = 0.15  # of that guess; what a geared joint may show when it first slides
    noise_guess: float = 0.02  # of the torque scale; the noise's std before any data
    likeness: float = 0.4  # correlation of rotors and friction between joints, whose drives are of one make
    most_widening: float = 4.0  # of a drive term's prior std; more lets like terms cancel and then diverge
    hidden_misfit: float = 0.05  # of the URDF's error; a short training fits this much slow error away

    # Evidence
    caution: float = 1.3  # data counts this much less, as fitted residuals understate the slow error
    noise_floor: float = 0.005  # of the guess at the noise's std; noise-free data must not mean certainty
    white_share: float = 0.9  # of the fastest band, that is the sensor's noise
    band_pull: float = 2.0  # degrees of freedom with which a band's variance leans on the next faster one
    inherited_rows: float = 40.0  # rows that an earlier model's noise level counts for
    solve_growth: float = 0.06  # the share of new evidence that is worth a solve

    # Repetition
    radius: float = 0.1  # distance within which a state repeats another, until landmarks run out
    most_landmarks: int = 512  # count; bounds the file, and the cost of a prediction
    fade: float = 0.8  # share; each visit counts this much of the last, as the model's error repeats with it

    # The spread
    factors: tuple[float, ...] = (1.0, 5.5, 1.0, 1.0)  # on each part, before any error has been seen
    factor_seconds: float = 5.0  # s of errors in which a part prevails, that count as much as that guess
    noise_memory: float = 10.0  # s; noise can change at any time, so its factor follows the latest errors
    outlier: float = 4.0  # stds; a larger error counts as this, so that one jolt does not set the law

    # Validation
    validation_seconds: float = 3.0  # s of new motion; more than all repeats of a single state add up to
    validation_memory: float = 5.0  # s of new motion; older errors are those of a model that is gone
    better: float = 0.9  # of the URDF's error; anything closer is a tie
    negligible: float = 0.01  # of the effort; the sensor's gain moves by as much from run to run
    worst_joint: float = 2.0  # times the URDF's error, however good the other joints are
    most_unexplained: float = 0.45  # of the efforts' RMS
    validation_slack: float = 1.3  # factor on these limits, before a model that has passed fails again

    # Drift
    new_run: float = 0.25  # share by which friction may differ at the start of a run
    most_drift: float = 0.15  # share; however long a joint rests, its friction is known this well
    trade: float = 0.4  # dry and viscous friction drift apart by this much of what they do together
    zero: float = 4.0  # stds of the misfit by which a sensor's zero drifts, while friction doubles

    # A steady force in the first training
    opening_growth: float = 2.0  # factor by which the motion grows between two searches for one
    opening_gain: float = 2.0  # factor on the misfit's variance that the force must take away

    # Another arm of the same type
    sister_bodies: float = 0.05  # of the prior's std, for links and rotors, which come off one line
    sister_friction: float = 0.3  # share; friction depends on the gear, its age and its oil
    sister_sensors: float = 0.5  # of the prior's std, for every other term of the drives

    # The sensor's lag and the base's tilt
    search_seconds: tuple[float, ...] = (2.0, 5.0, 12.0, 30.0)  # s of a run's motion before each search
    most_lag: tuple[float, float] = (0.08, 0.2)  # s of delay and of smoothing; beyond what drivers have
    least_lag: float = 0.004  # s; the term `delay` holds a smaller change
    lag_gain: float = 0.1  # the share of the misfit that a lag must remove, as it is left out of feedforward
    tilt: float = 0.1  # rad; the prior's std, about either axis
    most_tilt: float = 0.35  # rad; more is another mounting, which a hint names
    least_tilt: float = 0.002  # rad; a smaller change is not worth learning again for
    tilt_gain: float = 1.7  # factor on the misfit's variance, over all joints, that a tilt must take away


TUNING = Tuning()
