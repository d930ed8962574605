"""The names of the columns that are made from logs."""

from itertools import combinations

from rockcore.common import schema

RATE, PERCUSSION, FEED, _, SPEED, ROTATION, FLOW, FLUSH = schema.CHANNELS
THRUST, TORQUE = "thrust_kn", "torque_n_m"
KNOWN_CHANNELS = (*schema.CHANNELS, THRUST, TORQUE)
BIT = "bit_diameter_mm"
# What the rig wrote, in a log whose rate had to be taken from depth and time.
LOGGED_RATE = "logged_rate_m_min"
# Marks a log's other channels wherever they stand beside the columns of a record.
OTHER_CHANNEL = "mwd_"
# The moving variances that the fracturing index is made of.
VARIANCES = {RATE: "rate_moving_variance", ROTATION: "rotation_pressure_moving_variance"}
# The mean depth in the hole of the samples behind a row.
LOG_DEPTH = "log_depth_m"
POSITION = ("x_m", "y_m", "z_m")
COLLAR = tuple(f"collar_{axis}" for axis in POSITION)
TOE = tuple(f"toe_{axis}" for axis in POSITION)

HARDNESS, FRACTURING, WATER = "hardness_index", "fracturing_index", "water_index"
ENERGY, RELATIVE_ENERGY = "specific_energy_mpa", "relative_specific_energy"

HOLE_STATISTICS = ("min", "max", "mean")
ROUND_STATISTICS = ("mean", "median", "std", "skew", "kurt")
CORRELATIONS = tuple(f"corr_{a}__{b}" for a, b in combinations(schema.CHANNELS, 2))
