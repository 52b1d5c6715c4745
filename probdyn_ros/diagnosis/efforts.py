"""Corrections of what a driver reports as efforts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.diagnosis.common_gain import unlikely_gain
from probdyn_ros.diagnosis.correction import Case, Correction
from probdyn_ros.diagnosis.evidence import USUAL_GAINS

AGREEMENT = -2.0  # a price that stands for the evidence of joints that agree, which the cost leaves out
ODD_SIGN = 1.2  # the price of each joint whose sign differs from the others', if the unit is right
TELLING = 0.1  # of the largest torque


def scales(case: Case) -> Iterator[Correction]:
    """Efforts of the other sign, in another unit, or both, as raw motor currents are."""
    ones = np.ones(len(case.fit.gain))
    flipped = case.scaled("effort_scale", "the efforts seem to have the wrong sign", 6, effort_scale=-ones)
    opposite = case.after(flipped)
    signings = [(-ones, flipped, opposite)]
    if (wrong := case.fit.cost - opposite.fit.cost > 1).any() and not wrong.all():
        cause = f"the efforts of {case.names(wrong)} seem to have the wrong sign"
        signs = np.where(wrong, -1.0, 1.0)
        some = case.scaled("effort_scale", cause, 6, ODD_SIGN * wrong.sum(), effort_scale=signs)
        signings.append((signs, some, case.after(some)))
    for cause, digits, price, factors in _units(case, differ=False):
        yield case.scaled("effort_scale", cause, digits, price, effort_scale=factors)
    for signs, signed, mended in signings:
        yield signed
        for cause, digits, price, factors in _units(mended, differ=len(set(signs)) > 1):
            both = f"{signed.cause}, and apart from that {cause}"
            yield case.scaled("effort_scale", both, digits, price + ODD_SIGN, effort_scale=signs * factors)


def _units(case: Case, differ: bool) -> Iterator[tuple[str, int, float, Array]]:
    """Yield causes, with digits, price and factors (n,). Motors that `differ` in sign may in unit too."""
    fit, size = case.fit, case.record.size
    if gain := unlikely_gain(
        case.record, fit, case.judge.tools
    ):  # by no more than wrong masses may do to any one joint
        cause = (
            f"all efforts are about {gain:.2g} times the URDF's torque, as from a wrong torque constant, "
            "unless the URDF's masses are all wrong by that factor"
        )
        yield cause, 2, AGREEMENT, np.full(len(size), 1 / gain)
    if not (odd := fit.clear & ~fit.usual).any():
        return
    telling = fit.clear & (size > TELLING * size.max())
    telling = telling if telling.any() else odd
    gains, is_all = fit.gain[telling], not (telling & ~odd).any()
    if is_all and not differ and gains.max() <= USUAL_GAINS[1] * gains.min():
        gain = float(gains[np.argmin(fit.unexplained[telling])])
        unit = "amperes" if gain < 1 else "counts or milliamperes"
        cause = f"the efforts are about {gain:.3g} times the URDF's torque, as if in {unit}"
        yield f"{cause}, unless the URDF's masses are wrong", 3, 0.0, np.full(len(size), 1 / gain)
    else:
        found = ", ".join(f"{gain:.3g}" for gain in fit.gain[odd])
        cause = f"the efforts of {case.names(odd)} are about {found} times the URDF's torque"
        others = np.median(gains) if is_all else 1.0  # a joint that cannot tell takes after those that can
        yield f"{cause}, as if each joint had a unit of its own", 3, 0.0, 1 / np.where(odd, fit.gain, others)


def without_gravity(case: Case) -> Iterator[Correction]:
    """Efforts with gravity taken out, or put in twice.

    What the driver takes out is its own idea of gravity, so some of the arm's may well be left. But efforts
    that clearly follow the URDF's torque would do so by chance.
    """
    record, setting = case.record, "effort_without_gravity"
    if case.settings.effort_without_gravity:
        reported = replace(record, effort=record.effort - record.weight)
        words = "the efforts seem to hold gravity already", f"set {setting} to false"
        price, advised = (
            -float(case.judge.fit(reported).clear.sum()),
            replace(case.settings, effort_without_gravity=False),
        )
        yield Correction(setting, reported, *words, price, advised, uncovers=True)
    elif case.suspects or not case.fit.usual.all():
        whole = replace(record, effort=record.effort + record.weight)
        words = "the efforts seem to hold no gravity, as if the driver took it out", f"set {setting} to true"
        price, advised = float(case.fit.clear.sum()), replace(case.settings, effort_without_gravity=True)
        yield Correction(setting, whole, *words, price, advised)


def self_locking(case: Case) -> Iterator[Correction]:
    """A joint whose effort holds next to none of a large torque, while the others' hold theirs."""
    record, fit = case.record, case.fit
    effort = np.sqrt(np.mean(np.nan_to_num(record.effort) ** 2, axis=0))
    is_large = record.size * record.robot.unit > TELLING * np.max(record.size * record.robot.unit)
    locked = is_large & (effort > 0) & (effort < USUAL_GAINS[0] * record.size) & ~fit.clear & ~fit.usual
    if locked.any() and np.sum(fit.clear & fit.usual) > locked.sum():
        roles = [f"{name}=moving" for name in np.compress(locked, record.robot.joints).tolist()]
        yield Correction(
            "joint_roles",
            replace(record, torque=np.where(locked, 0.0, record.torque)),
            f"the effort of {case.names(locked)} follows no torque, as in a self-locking or balanced drive",
            f"set joint_roles to {[*roles, *case.settings.joint_roles]}",
        )


def no_efforts(case: Case) -> Iterator[Correction]:
    """Efforts that are next to nothing, and follow no torque."""
    record = case.record
    if 0 < np.nan_to_num(np.abs(record.effort)).max() < 1e-3 * record.size.max() and not case.fit.clear.any():
        words = (
            "the efforts are all but zero, and follow no torque",
            "make the driver report torque or current",
        )
        yield Correction("driver", replace(record, torque=0 * record.torque), *words, -0.5, is_final=True)


def lost_signs(case: Case) -> Iterator[Correction]:
    """Efforts that are never negative: magnitudes, or a signed value read from a register as unsigned."""
    record = case.record
    effort = record.effort * np.sign(case.settings.per_joint("effort_scale", record.robot.joints))
    if (effort < 0).any() or not (effort > 0).any():
        return
    words = "the efforts are never negative, so they seem to lack their sign", "make the driver report it"
    for sign in (np.sign(record.torque), np.sign(record.velocity + 0.01 * np.sign(record.torque))):
        yield Correction("driver", replace(record, effort=effort * sign), *words, is_final=True)
    top = np.nanmax(effort)
    if (high := effort > top / 2).any() and (effort < top / 2).any():
        words = (
            "the efforts leap between small and large values and are never negative, as from a signed "
            "register that is read as unsigned",
            "make the driver convert them",
        )
        for signed in (effort - top, effort[high].min() - effort):  # two's complement, or a bit for the sign
            for way in (1, -1):
                mended = replace(record, effort=way * np.where(high, signed, effort))
                yield Correction("driver", mended, *words, 1.0, is_final=True)


PROPOSERS = (scales, without_gravity, self_locking, no_efforts, lost_signs)
