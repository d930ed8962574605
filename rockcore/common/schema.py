"""The names that readers, the store and studies agree on."""

from collections.abc import Iterable

from rockcore.common.names import as_name

# Where a row came from. The underscore keeps these apart from a user's own columns.
CAMPAIGN = "_campaign"
FILE = "_file"
LINE = "_line"
ROW_ID = "_row_id"
SOURCE_FILE = [CAMPAIGN, FILE]
WHERE_FROM = [*SOURCE_FILE, LINE]
PROVENANCE = (*WHERE_FROM, ROW_ID)
# In stored records: the row that one is of, the turn at which it came, and as JSON the turns at
# which cells of it were changed. A table counts a turn for each file, and the latest is believed.
ROW = "_row"
SINCE = "_since"
CHANGED = "_changed"
# In records of format 1: a key for the file's content, and a blast's number within its round.
CONTENT = "_content"
NTH = "_nth"
# In a study's joined rows: the campaign that gave the target, which may not be that of the logs.
TARGET_FROM = "_target_from"
# In a built-in table: a name such as `12 (South)`, for a round whose number another had first.
ROUND_NAME = "_round_name"

# What files hold. Any other kind of record is a user's plain table.
DRILLING = ("samples", "holes", "rounds", "cores")
GROUND = ("point_loads", "strata", "core_runs")
RECORDS = (*DRILLING, *GROUND)
# Each log has a record in `holes`, so these name every site and campaign.
BUT_SAMPLES = tuple(kind for kind in RECORDS if kind != "samples")
REJECTED = "rejected"
REPLACED = "replaced"
PREDICTIONS = "predictions"
# Tables that are made from the records when they are read.
DATASETS = ("df", "sdf", "ddf")
OF_LOGS = ("samples", *DATASETS)
DERIVED = (*DATASETS, "unmatched", "indices", "zones")
BUILT_IN = (*RECORDS, *DERIVED, REJECTED, REPLACED, PREDICTIONS)

# A score holds out one of so many parts of the groups, so a study needs as many groups.
FOLDS = 5
FORECAST_CONFIDENCE = 0.9  # of the bounds that a landing stores

# Ids are text, and repeat: a hole is known by all three. An unknown site or round is "".
HOLE_KEY = ("site", "round", "hole")

CHANNELS = (
    "penetration_rate_m_min",
    "percussion_pressure_bar",
    "feed_pressure_bar",
    "damper_pressure_bar",
    "rotation_speed_rpm",
    "rotation_pressure_bar",
    "flush_flow_l_min",
    "flush_pressure_bar",
)

# The known columns of each kind of record; all but the first few are optional, and a file's
# other columns are kept beside them. Positions are site coordinates: x east, y north, z up.
COLUMNS = {
    "samples": (
        *HOLE_KEY, "depth_m", "log_id", "time", "rig", "boom", *CHANNELS,
        "thrust_kn", "torque_n_m", "event", "flag",
    ),
    "holes": (
        *HOLE_KEY, "source", "rig", "boom", "hole_type", "status", "started", "chainage_m",
        "length_m", "bit_diameter_mm", "rod_length_m",
        "collar_x_m", "collar_y_m", "collar_z_m", "toe_x_m", "toe_y_m", "toe_z_m",
        "rock_type", "explosives_kg", "overbreak_m3",
    ),
    "rounds": (
        "site", "round", "date", "chainage_m", "rock_type", "support_class", "area_m2",
        "advance_m", "planned_volume_m3", "excavated_volume_m3", "overbreak_m3", "explosives_kg",
        "powder_factor_kg_m3",
    ),
    "cores": (
        *HOLE_KEY, "depth_m", "ucs_mpa", "depth_to_m", "specimen", "date", "chainage_m",
        "x_m", "y_m", "z_m", "rock_type", "water_content_pct", "porosity_pct",
        "bulk_density_g_cm3", "dry_density_g_cm3", "is50_mpa", "vp_m_s", "tensile_strength_mpa",
        "young_modulus_gpa", "direction", "is50_axial_mpa", "is50_diametral_mpa", "stratum",
    ),
    "point_loads": (
        *HOLE_KEY, "depth_m", "is50_mpa", "direction", "specimen", "x_m", "y_m", "z_m",
        "rock_type", "stratum", "water_content_pct", "porosity_pct", "bulk_density_g_cm3",
        "dry_density_g_cm3", "vp_m_s", "tensile_strength_mpa", "flag",
    ),
    "strata": (*HOLE_KEY, "top_m", "base_m", "rock_type", "stratum", "description"),
    "core_runs": (
        *HOLE_KEY, "top_m", "base_m", "recovery_pct", "solid_recovery_pct", "rqd_pct",
        "fracture_index", "non_intact_pct", "rock_type", "stratum",
    ),
}  # fmt: skip

# `source` in a hole's record. Where several describe one hole, the later here is believed.
HOLE_SOURCES = ("plan", "log", "as_drilled", "table")


def plain_table_name(text: str) -> str:
    """Return a name for a plain table that is no built-in table's."""
    name = as_name(text)
    return f"{name}_table" if name.casefold() in BUILT_IN else name


def own_columns(columns: Iterable[str]) -> list[str]:
    """Return the columns that came from files, without those that rockcore adds."""
    added = (*PROVENANCE, ROW, SINCE, CHANGED, CONTENT, NTH, TARGET_FROM, ROUND_NAME)
    return [name for name in columns if name not in added]
