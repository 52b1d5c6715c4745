"""The constants of the monitor. One set serves all arms, so none is in N or N·m."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """Distances are in joint units (`Robot.unit`), and speeds in those per second."""

    # Pace
    tick: float = 0.008  # s of samples per look at the residual; quicker than any contact builds up
    step: float = 0.04  # s of ticks per look at its level and at the loads, which costs more
    longest_gap: float = 0.25  # s without a sample, over which no filter can be carried
    settle: float = 0.06  # s after a start or a gap, until differences of the position mean something
    first_listening: float = 0.3  # s in which the noise is first measured, and no onset can be told

    # The residual
    prefilter: float = 0.005  # s; keeps an encoder's steps out of friction's sign
    fast: float = 0.012  # s; the low-pass on the residual, and so most of the delay
    slow: float = 0.15  # s; the model's error changes more slowly than this, and a contact faster
    glitch: float = 0.03  # s; an arm's inertia allows no real change of torque this quick, but bad stamps do
    least_speed: float = 0.02  # speed of some joint, above which the arm moves
    still: float = 0.003  # speed below which friction stays as it is

    # The spread of the band-passed residual
    noise_memory: float = 2.0  # s over which its measured part is averaged
    first_noise: float = 0.5  # share of the lesson's noise that is expected in it, at the first motion
    outlier: float = 3.0  # stds; a larger value counts as this, so that a contact is not taken for noise
    misfit: float = 0.15  # share of the model's misfit that motion brings into the band at once
    change: float = 0.07  # share of the predicted torque's own change that may be wrong
    friction_change: float = 0.2  # the same for friction, whose timing is less sure
    glitch_change: float = 0.7  # the same for a change as quick as a glitch
    band: float = 0.2  # share of the friction band by which a stuck or reversing joint's torque jumps
    blur: float = 0.03  # s; how well the moment of a reversal is known

    # The model's slow error
    moving_memory: float = 1.5  # s for which it persists in motion
    resting_memory: float = 30.0  # s for which it persists at rest, where only zeros and integrators creep

    # Contact
    going_on: float = (
        1e-3  # false-alarm rate at which a contact goes on, so that a light one does not flicker
    )
    slow_push: float = 0.12  # s out of the interval that make a contact without an onset
    linger: float = 0.05  # s that a contact lasts beyond its last sudden change
    let_go: float = 0.35  # share of its largest size under which a touch on a resting arm has ended
    holding: float = 10.0  # s in which that share grows by one, since friction may keep a part for ever
    ringing: float = 0.05  # share of that size by which the arm shakes, during a touch and just after
    recovery: float = 1.0  # s inside the interval, after which a faulty driver is believed again
    margin: float = 0.5  # s before and after a contact that are not learned either
    reach: float = 0.15  # m; how far from its joint a link is usually touched

    # Causes
    suspicion: float = 2.0  # stds of residual in the pattern of a weight, from which a cause is sought
    windows: tuple[float, ...] = (0.15, 0.3, 0.6, 1.2, 2.4, 4.0)  # s of the latest steps, to seek it in
    knock: float = 0.27  # s; what ends sooner than this was no load
    grip: float = 5.5  # stds by which the efforts of a resting arm must jump, for the load to be weighed
    dwell: float = 0.25  # s of rest after an announcement, in which a gripper is taken to have acted
    notice: float = 3.0  # s after an announcement within which the load may change
    least_travel: float = 0.04  # distance of some joint; a push on a stiff arm moves it less
    decisive: float = 5.0  # lead in log evidence that settles a question
    most_misfit: float = 3.0  # mean square of the whitened residual that the right cause may leave
    imperfection: float = 0.02  # share; even the right cause is this far off, on a real arm
    waver: float = 0.4  # s in which a hand's push changes by half of its size
    slow_causes: float = 3.0  # s of motion that a cause with many parameters needs, and then takes to learn
    largest_change: float = 0.4  # of the prior; a larger change of the arm must outlast `contact_timeout`
    least_gain: float = 0.1  # share by which a driver's scale must have changed, to be called a fault
    widening: float = 3.0  # one size fits a cause's parameters only on average, so each gets this much room
    tolerance: float = 0.1  # share by which a declared mass may differ from the weighed one


TUNING = Tuning()
