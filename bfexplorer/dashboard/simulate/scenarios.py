"""What a teacher can show with one click on the Simulate page."""

from bfexplorer.dashboard.page import Scenario


def _fixed(height: float, theta_ratio: float, **others: object) -> dict[str, object]:
    return {"height": height, "height_sd": 0, "theta_ratio": theta_ratio, "theta_ratio_sd": 0, **others}


SCENARIOS = (
    Scenario(
        "No conflict",
        "Populations are tiny, so gene trees follow the species tree. Points stay near the bottom left, "
        "and CONCATENATED wins.",
        _fixed(0.1, 0.005),
    ),
    Scenario(
        "A rapid radiation",
        "Species split faster than lineages coalesce, so each gene has a tree of its own. Dissonance is "
        "high, and SEPARATE wins. Click a point to see the gene trees.",
        _fixed(0.03, 2),
    ),
    Scenario(
        "Too little information",
        "Gene trees differ as much as in a rapid radiation, but hardly a site has changed. Symbols are "
        "open, dissonance is low and CONCATENATED wins: the genes agree only because they say nothing.",
        _fixed(0.0001, 2),
    ),
    Scenario(
        "One bad gene",
        "Nine genes share a tree, and the last was transferred between distant species. With almost no "
        "deep coalescence, that gene alone can hand SEPARATE the win. Click a point to find it.",
        _fixed(0.2, 0.005, transferred_gene=True),
    ),
    Scenario(
        "Heterobathy",
        "Genes often share a topology but coalesce at different times, so their edge lengths differ. "
        "HETERO wins where dissonance is low, although no rate ever changed.",
        _fixed(0.3, 0.3, taxa=4, genes=5, sites=10_000),
    ),
    Scenario(
        "Heterotachy",
        "Genes share a topology, but each lineage has its own rate in each gene. HETERO wins. "
        "From unrooted edge lengths alone, this cannot be told from heterobathy.",
        _fixed(0.1, 0.005, heterotachy=True),
    ),
    Scenario(
        "Figure 1",
        "The paper's experiment. Watch dissonance rise with deep coalescence, and SEPARATE take over from "
        "CONCATENATED except where genes have little information.",
        {},
    ),
)
