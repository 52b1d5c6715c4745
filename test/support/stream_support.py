"""Ways to spoil a stream of samples. Each takes one sample, and returns what comes in its place."""

import math

import numpy as np


def with_value(sample, field, joint, value):
    values = list(map(float, getattr(sample, field)))
    values[joint] = float(value)
    return sample._replace(**{field: values})


def select(sample, order):
    """The sample with these columns only."""
    fields = {name: getattr(sample, name) for name in ("names", "position", "velocity", "effort")}
    return sample._replace(**{name: [x[i] for i in order] for name, x in fields.items() if len(x)})


def _absurd(random, smallest):
    return random.choice([-1, 1]) * 10.0 ** random.choice(
        [random.uniform(smallest, 4), random.uniform(4, 308)]
    )


def _one_value(field, make):
    def spoil(sample, random):
        joint = random.integers(len(sample.names))
        return [with_value(sample, field, joint, make(random)) if len(getattr(sample, field)) else sample]

    return spoil


def _noise(sample, random):
    values = random.standard_normal((3, len(sample.names))) * 1e3
    return [sample._replace(position=values[0], velocity=values[1], effort=values[2])]


def _shifted(sample, random):
    shift = random.choice([-1, 1]) * 10 ** random.uniform(8.5, 19.5)
    return [sample._replace(stamp=sample.stamp + int(shift))]


FIELDS = {"position": 1, "velocity": 1.5, "effort": 3}  # the exponent from which a value is absurd
SPOILERS = {
    "lost": lambda s, r: [],
    "repeated": lambda s, r: [s, s],
    "same stamp": lambda s, r: [s, with_value(s, "position", 0, s.position[0] + 1e-3)],
    "reordered": lambda s, r: [select(s, r.permutation(len(s.names)))],
    "joint left out": lambda s, r: [select(s, r.permutation(len(s.names))[1:])],
    "gripper": lambda s, r: [s, s._replace(names=["grip"], position=[0.0], velocity=[], effort=[math.nan])],
    "no names": lambda s, r: [s._replace(names=[])],
    "zero stamp": lambda s, r: [s._replace(stamp=0, arrival=r.choice([None, 1_700_000_000 * 10**9]))],
    "absurd stamp": _shifted,
    "noise": _noise,
    "zeros": lambda s, r: [s._replace(**{field: [0.0] * len(s.names) for field in FIELDS})],
    **{f"short {f}": lambda s, r, f=f: [s._replace(**{f: getattr(s, f)[:-1]})] for f in FIELDS},
    **{f"long {f}": lambda s, r, f=f: [s._replace(**{f: [*getattr(s, f), 1.0]})] for f in FIELDS},
    **{f"empty {f}": lambda s, r, f=f: [s._replace(**{f: []})] for f in FIELDS},
    **{f"NaN {f}": _one_value(f, lambda r: math.nan) for f in FIELDS},
    **{f"infinite {f}": _one_value(f, lambda r: r.choice([-math.inf, math.inf])) for f in FIELDS},
    **{f"absurd {f}": _one_value(f, lambda r, e=e: _absurd(r, e)) for f, e in FIELDS.items()},
}


def spoiled(samples, share, seed, kinds=tuple(SPOILERS)):
    """Spoil a share of the samples, and always one of the first three."""
    random = np.random.default_rng(seed)
    early = random.integers(3)
    result = []
    for index, sample in enumerate(samples):
        hit = index == early or random.random() < share
        result += SPOILERS[random.choice(kinds)](sample, random) if hit else [sample]
    return result
