"""The names under which blasters keep their records, and the effects that are known of them."""

import pytest

from rockcore.columns.catalogue import meaning, meanings_by_name
from rockcore.columns.effects import controls, known_effects
from rockcore.columns.matching import matching_names
from rockcore.columns.quantities import QUANTITIES

# Each is tried beside these columns, less the one of its own quantity.
COMPANY = {"vibration": "PPV", "blast_distance_m": "Distance (m)", "burden_m": "Burden (m)"}
NAMES = {
    "vibration": "PVS1 (in/s); Peak vector sum mm/s; Tran Peak (ips); Vert; ppvL; V max; L (mm/s);"
    " 峰值振速/(cm·s-1); VPP (mm/s)",
    "air_overpressure": "AOp; Air blast (Pa); Mic Peak (pa.(L)); Mic PSPL dB(L); Mic (dB); MicL;"
    " Air (dBL); Onda aérea (dB)",
    "charge_per_delay_kg": "MIC; MCPD (kg); Qmax; W (lb); kg/delay; Charge weight (lb/delay);"
    " Max. Inst. Charge; Max lbs per 8 ms delay; charge_kg; Carga Máxima por Espera (kg);"
    " 最大单段药量/kg; Max. Lademenge je Zündzeitstufe (kg); Samverkande laddning (kg)",
    "explosives_kg": "Total charge (kg); Explosives (lb); Carga total (kg)",
    "charge_per_hole_kg": "kg/hole; Charge per hole (kg)",
    "blast_distance_m": "distance_m; Dist. to house (ft); R; D (m); 爆心距/m; Avstånd (m)",
    "scaled_distance": "SD; Scaled distance (m/kg^1/2); SD (ft/lb^0.5); D/W^0.5",
    "seismograph": "Seismograph ID; House; Monitoring point; Messstelle; 测点编号",
    "blast_result": "Tran ZC Freq; PPV frequency; Hz; Vibration (g); Pass/Fail; % of limit",
    "powder_factor_kg_m3": "Pf; PF (kg/t); Powder factor (lb/yd3)",
    "pull_m": "Pull; Pull (%); pull_ft; Achieved advance (m)",
    "fragment_size": "X50; P80 (mm); d50 (cm); Mean fragment size; Fragmentation (cm)",
    "": "Holes per delay; Hole delay (ms); D (mm); Wind speed (m/s); Vertical distance (m)",
}


@pytest.mark.parametrize("quantity", NAMES)
def test_a_quantity_is_known_by_the_names_that_records_use(quantity):
    company = [name for other, name in COMPANY.items() if other != quantity]
    company += ["PPV"] if quantity == "vibration" else []
    found = {
        name: meanings_by_name([*company, name])[name].quantity
        for name in NAMES[quantity].split("; ")
    }
    assert found == dict.fromkeys(found, quantity)


def test_short_names_mean_nothing_in_other_company():
    names = ["Q", "W", "D", "Distance (m)", "SD", "D50", "Frequency (Hz)", "House", "Long", "B"]
    found = meanings_by_name([*names, "UCS"])
    assert [name for name in names if found[name].quantity] == []


def test_a_bare_charge_is_that_of_a_delay_only_where_nothing_else_is():
    def charge(*others):
        return meanings_by_name(["Charge (kg)", "PPV", *others])["Charge (kg)"].quantity

    assert charge("Distance") == "charge_per_delay_kg"
    assert charge("Distance", "MIC") == charge() == "explosives_kg"


def test_of_several_distances_only_the_targets_own_has_a_sign():
    distances = ["Distance A (m)", "Distance B (m)"]
    assert known_effects("PPV B", distances) == {"Distance B (m)": -1}
    assert known_effects("PPV", distances) == {}


def test_units_are_found_where_seismographs_and_reports_put_them():
    names = ["Mic Peak (psi(L))", "AOp dB(L)", "PPV (ips)", "Charge (lbs/delay)"]
    assert [meaning(name).unit for name in names] == ["psi", "dB", "in/s", "lb"]
    assert matching_names(["MCPD (lb)"], ["MIC (kg)"]) == {"MIC (kg)": "MCPD (lb)"}


def test_only_sure_effects_are_known():
    inputs = ["W", "R", "Total charge (kg)", "Pf", "Burden (m)"]
    assert known_effects("AOp", inputs) == {"W": 1, "R": -1}
    assert known_effects("PPV", inputs[1:]) == {"R": -1, "Total charge (kg)": 1}
    assert known_effects("Pull (m)", inputs) == {"Total charge (kg)": 1, "Pf": 1}
    assert known_effects("X50", inputs) == {"Pf": -1}
    assert known_effects("X50", ["Powder factor (t/kg)"]) == {}
    assert known_effects("Underbreak (m3)", inputs) == known_effects("PPV freq", inputs) == {}
    assert known_effects("y", ["a"], {"y": "vibration", "a": "blast_distance_m"}) == {"a": -1}
    assert controls(["PPV", *inputs]) == ["W", "Total charge (kg)", "Pf", "Burden (m)"]
    for entry in QUANTITIES.values():
        assert {*entry.rises_with, *entry.falls_with, *entry.beside} <= set(QUANTITIES)
