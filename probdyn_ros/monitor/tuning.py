"""The constants of the monitor. One set serves all arms, so none is in N or N·m."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """Distances are in joint units (`Robot.unit`), and speeds in those per second."""

    # The residual
    tick: float = 0.008  # s of samples for each jump test; quicker than any contact builds up
    step: float = 0.04  # s of ticks for each step of the filter bank, which costs more
    longest_gap: float = 0.25  # s without a sample, over which no low-pass can be carried
    prefilter: float = 0.005  # s; keeps an encoder's steps out of friction's sign
    fast: float = 0.012  # s; the low-pass on the residual, and so most of the delay
    slow: float = 0.15  # s; the model's error changes more slowly than this, and a hit faster
    jitter: float = 0.05  # s by which the timing of a torque may be off, from bad stamps or flexing
    least_speed: float = 0.02  # speed of some joint, above which the arm moves

    # Its spread
    memory: float = 2.0  # s for which the noise's level and the model's error persist in motion
    resting_memory: float = 30.0  # s for which that error persists at rest, where only integrators creep
    outlier: float = 3.0  # stds; a value that far off is not noise
    misfit: float = 0.15  # share of the model's misfit that motion brings into a jump
    change: float = 0.07  # share of the predicted torque's own change that may be wrong
    friction: float = 0.2  # the same for friction, and for the band of a stuck or reversing joint
    glitch: float = 0.7  # the same for a change that is quicker than `jitter`
    typical: float = 0.4  # share of the tests' cautious variances, that a likelihood needs
    freedom: float = 6.0  # degrees of freedom of the innovations' t distribution

    # Forces
    reach: float = 0.15  # m; how far from its joint or its tip a link is usually touched
    moment: float = 0.03  # weight of torque that no one force gives, which is mostly a drive's own doing
    least_force: float = 0.03  # of a usual force; how quickly a lighter one may change
    hand: float = 0.5  # share of its square that a changing force gains in variance each second
    steady: float = 0.003  # the same for a steady one

    # Hypotheses
    decisive: float = 4.0  # log odds that settle a question, and that lie between two ranks of cause
    margin: float = 0.5  # s before and after a contact that are not learned either
    horizon: float = 4.0  # s for which rows wait until contact is ruled out, and a change is new
    new_zero: float = 10.0  # stds of the noise by which a sensor's zero may step at a restart
    friction_range: float = 2.5  # factor on the first training's friction, within which it stays
    notice: float = 3.0  # s after an announcement within which the load may change
    dwell: float = 0.25  # s of rest after an announcement, in which a gripper is taken to have acted
    gripper_delay: float = 0.15  # s from a change of load until the stream shows its gripper moving
    tolerance: float = 0.1  # share by which a declared mass or a driver's scale may be off


TUNING = Tuning()
