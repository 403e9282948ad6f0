"""A generated network of papers, for trying the product without a data set. None of them exists."""

import numpy as np

from harvest.simulation.graph import LabelledGraph

# Each field's subjects. The first field's papers are the targets.
FIELDS = {
    "coral reefs": "coral bleaching, reef recovery, larval settlement, symbiont loss, reef fish, atolls",
    "fisheries": "stock collapse, trawl bycatch, spawning grounds, catch quotas, tuna migration, fish farms",
    "oceanography": "marine heatwaves, coastal upwelling, ocean mixing, tidal currents, sea level, acidity",
    "microbiology": "biofilm growth, gut bacteria, phage infection, algal blooms, drug resistance, spores",
    "climate": "monsoon rainfall, carbon budgets, cloud cover, drought risk, ice sheets, storm tracks",
    "forestry": "canopy gaps, tree mortality, seed dispersal, wildfire, mangroves, bark beetles",
    "genetics": "gene flow, inbreeding, mutation load, hybrid zones, genome size, local adaptation",
    "geology": "sediment cores, limestone, fault slip, volcanic ash, coastal erosion, river deltas",
    "agriculture": "crop yield, nitrogen runoff, pollinators, soil carbon, irrigation, pest control",
    "epidemiology": "outbreak size, vaccine uptake, mosquito range, spillover, herd immunity, water quality",
    "economics": "tourism income, fuel subsidies, property rights, food prices, flood insurance, trade",
    "remote sensing": "satellite imagery, drone surveys, lidar maps, sonar, land cover, ocean colour",
}
TITLES = (
    "{0} and {1} over {2} years",
    "How {0} can shape {1}",
    "A model of {0} and {1}",
    "Linking {0} to {1} at {2} sites",
    "{0} as an early sign of {1}",
    "Revisiting {0} in the light of {1}",
    "Evidence on {0} from {1}",
    "{0} and {1}: a review of {2} studies",
)
TARGET_FIELD = next(iter(FIELDS))
TARGET_SHARE = 0.04
SCHOOL_SIZE = 60
LINKS_PER_PAPER = 4


def citation_network(size: int = 20_000, random_seed: int = 0) -> LabelledGraph:
    """A degree-corrected block model of fields, each made of small schools that mostly cite themselves.

    Each of a title's two subjects is from the paper's own field about half the time: a fallible hint.
    """
    rng = np.random.default_rng(random_seed)
    schools = rng.integers(max(size // SCHOOL_SIZE, len(FIELDS)), size=size)
    school_fields = np.resize(np.arange(1, len(FIELDS)), schools.max() + 1)
    school_fields[: max(1, round(TARGET_SHARE * len(school_fields)))] = 0
    fields = np.where(rng.random(size) < 0.9, school_fields[schools], rng.choice(school_fields, size))
    fame = rng.pareto(2.0, size) + 1

    citing = np.repeat(np.arange(size), LINKS_PER_PAPER)
    cited = np.empty_like(citing)
    reach = rng.choice(3, len(citing), p=(0.45, 0.15, 0.4))
    for kind, groups in enumerate((schools, fields, np.zeros(size))):
        for group in np.unique(groups):
            members = np.flatnonzero(groups == group)
            links = np.flatnonzero((reach == kind) & (groups[citing] == group))
            cited[links] = rng.choice(members, len(links), p=fame[members] / fame[members].sum())

    subjects = np.array([words.split(", ") for words in FIELDS.values()])
    named = np.where(rng.random((size, 2)) < 0.5, fields[:, None], rng.integers(len(FIELDS), size=(size, 2)))
    # The two subjects take different places in their lists, so that no title names one twice.
    places = (rng.integers(6, size=(size, 1)) + np.outer(rng.integers(1, 6, size), (0, 1))) % 6
    titles = [
        TITLES[form].format(*pair, number).capitalize()
        for form, pair, number in zip(
            rng.integers(len(TITLES), size=size),
            subjects[named, places].tolist(),
            rng.integers(5, 60, size),
            strict=True,
        )
    ]
    return LabelledGraph(
        [f"paper-{place + 1}" for place in range(size)],
        np.column_stack([citing, cited]),
        fields == 0,
        attributes=[{"year": year} for year in rng.integers(1995, 2026, size).tolist()],
        texts=titles,
    )
