"""Column names in other languages. The translations here, as in the glossaries, are model-made."""

import pytest

from rockcore.columns import glossary
from rockcore.columns.catalogue import common_names, meaning
from rockcore.columns.matching import find_column
from rockcore.columns.units import split_unit

COLUMN_NAMES = {
    "site": "Steinbruch; Mina; Nombre de la mina; 矿名; 煤矿名称; Carrière; トンネル名; Рудник",
    "heading": "Vortrieb; Röhre; Roehre; Frente; Stuff; Забой; 工作面; Heading ID",
    "round": "Abschlag Nr.; Abschlagsnummer; N° volée; Salvenr; 循环编号; 発破No.; № цикла",
    "hole": "Bohrloch-Nr.; BOHRLOCHNUMMER; Nº de sondeo; Borrhål; Borrhal; Borrhaal; 孔号; 시추공;"
    " № скважины; Otwór; Sondaj No; BohrungID; Bohrung / Borehole; ﾎﾞｰﾘﾝｸﾞ番号",
    "specimen": "Probennummer; Échantillon; Corpo de prova; 試件編號; Номер образца; Näytenro",
    "source": "Quelle; Fuente; 数据来源",
    "row": "序号; Lfd. Nr.; № п/п; Lp.",
    "date": "Data; Data do desmonte; Sprengdatum; Prüfdatum; Fecha de ensayo; 爆破日期; TARİH;"
    " Päivämäärä; Datum (dd.mm.yyyy)",
    "chainage_m": "PK; Pel; 起始里程; 桩号(m); Staničení; Staniceni; Progresiva inicial; Пикет, м",
    "depth_m": "Teufe [m]; Tiefe von (m); Profundidad de la muestra (m); Глубина, м; 埋深/m",
    "rock_type": "Gesteinstyp; Kaya türü; Tipo de rocha; 岩石名称; Rodzaj skały; 岩種; Порода",
    "ucs_mpa": "Einaxiale Druckfestigkeit σu [N/mm²]; Gesteinsdruckfestigkeit; RCS (MPa);"
    " Resistencia a la compresion (MPa); 单轴抗压强度（MPa）; 饱和抗压强度Rc/MPa; 抗压强度MPa;"
    " 一軸圧縮強さ【MN/m2】; Предел прочности при одноосном сжатии, МПа; BASINÇ DAYANIMI",
    "young_modulus_gpa": "E-Modul (GPa); Module d’Young; 弹性模量E/GPa; Statischer E-Modul",
    "poissons_ratio": "泊松比μ; Querdehnzahl ν; Коэффициент Пуассона",
    "failure_load_kn": "Charge de rupture (kN); Carga (kN); Charge (kN); 破坏荷载/kN",
    "bulk_density_g_cm3": "Dichte ρ (g/cm3); 密度/(g·cm-3); Плотность, г/см³; Gęstość (kg/m3)",
    "dry_density_g_cm3": "Trockendichte; Densidad seca; 干密度(g/cm³)",
    "porosity_pct": "Porositaet (%); Porosite; 孔隙率n/%; Mittlere Porosität; 孔隙率 Porosity (%)",
    "explosives_kg": "Sprengstoff (kg); Carga (kg); Carga total (kg); 总装药量/kg; Масса ВВ, кг",
    "charge_item": "Sprengstoff 2 (kg)",
    "charge_per_delay_kg": "Carga por retardo (kg); 最大单段装药量(kg)",
    "spacing_m": "孔距(m)",
    "advance_m": "Vortrieb (m); Avance (m); 循环进尺/m",
    "area_m2": "Section (m2); Sección (m²); 断面积(平方米)",
    "overbreak_m3": "Überprofil (m3); Sobreexcavación (m3); 超挖量/m³",
    "vibration": "Schwinggeschwindigkeit (mm/s); 峰值振速/(cm·s-1)",
    "": "Nº de taladros; Nombre de trous; Anzahl Bohrlöcher; 炮孔数; Dyn. E-Modul (GPa);"
    " Módulo de Young dinámico; 动弹性模量; 动态弹性模量; Data quality; Laminated; Datalogger;"
    " N; A; C; OD (mm); Fine",
}


@pytest.mark.parametrize(("what", "column_names"), COLUMN_NAMES.items())
def test_a_column_name_means_what_its_english_twin_does(what, column_names):
    found = {column_name: meaning(column_name) for column_name in column_names.split("; ")}
    assert {name for name, each in found.items() if (each.id_of or each.quantity) != what} == set()


def test_every_term_is_read_as_the_english_that_it_is_listed_under():
    entries = glossary._entries("column_names")
    lost = [term for english, term in entries if english not in glossary.translate(term).readings]
    assert lost == []


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("强度（ＭＰａ）", "MPa"),
        ("重度/(kN·m-3)", "kN/m3"),
        ("波速/km·s⁻¹", "km/s"),
        ("Прочность (кгс/см2)", "kgf/cm2"),
        ("炸药(公斤)", "kg"),
        ("孔隙率n", None),
    ],
)
def test_units_are_read_in_other_scripts(name, unit):
    assert split_unit(name)[1] == unit


def test_built_in_columns_and_options_answer_to_other_languages():
    assert common_names("round", ["Datum", "Abschlag Nr.", "Round"]) == ["Round", "Abschlag Nr."]
    assert common_names("explosives_kg", ["Nº de voladura", "Carga (kg)"]) == ["Carga (kg)"]
    assert find_column("ucs", ["孔号", "单轴抗压强度/MPa"]) == "单轴抗压强度/MPa"
