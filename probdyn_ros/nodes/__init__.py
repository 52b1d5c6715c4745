"""The ROS 2 nodes. Nothing else imports ROS."""

import os

# BLAS reads these as NumPy loads, so they must be set here. Its threads only fight over matrices this small.
for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(_variable, "1")
