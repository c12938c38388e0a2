"""The studies and data that the Tree length page offers, and what a teacher can show with one click."""

from bfexplorer.dashboard.page import Scenario

ONE, BIAS, PRIOR, STUCK = "treatments", "bias", "prior", "heterotachy"
SIMULATED, KIKIHIA, UPLOAD = "simulated", "kikihia", "upload"

_KIKIHIA = {"data": KIKIHIA, "by": "codon", "model": "GTR+I+G8", "priors": {"edge_rate": 75.0}, "link": ""}

SCENARIOS = (
    Scenario(
        "Long trees",
        "Fixed rates make the tree half again too long, and the slow partitions' gamma shape collapses.",
        {"ratio": "5:1:25"},
    ),
    Scenario("Equal rates", "When partitions really share a rate, all treatments agree.", {"ratio": "1:1:1"}),
    Scenario(
        "Marshall's simulation",
        "The more the true rates differ, the longer the tree under fixed rates.",
        {"study": BIAS},
    ),
    Scenario(
        "Kikihia",
        "Real cicada genes by codon position: fixed rates nearly double the tree. It takes minutes.",
        _KIKIHIA,
    ),
    Scenario(
        "A diffuse prior",
        "The prior drags tree length along, most where the data say least: here, the fastest partition.",
        {"study": PRIOR, "ratio": "5:1:25", "sites": 200},
    ),
    Scenario(
        "Mistaken heterotachy",
        "Two genes with the same edge lengths but different topologies, forced onto one topology.",
        {"study": STUCK, "model": "GTR+G", "priors": {}},
    ),
)
