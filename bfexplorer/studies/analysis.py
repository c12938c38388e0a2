"""How each replicate of a study is analysed, in a form that can be saved and checked on loading."""

import difflib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from bfexplorer.errors import InputError
from bfexplorer.inference.estimates import MIN_SE, Precision
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.simulation.settings import checked_number


@dataclass(frozen=True)
class Analysis:
    """The substitution model, the priors, and the Monte Carlo error to reach.

    Without `se`, precision follows the question: the larger of 0.1 (0.5 above 8 taxa) and 5% of each
    log Bayes factor.
    """

    model: str = "GTR+G"
    priors: Priors = field(default_factory=Priors)
    se: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", str(SubstitutionModel.parse(str(self.model))))
        if self.se is not None:
            object.__setattr__(
                self, "se", checked_number("The standard error to reach", self.se, MIN_SE, 100)
            )

    def precision(self, taxa: int) -> Precision:
        return Precision(0.1 if taxa <= 8 else 0.5, 0.05) if self.se is None else Precision(self.se)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def changes(self) -> dict[str, Any]:
        """Like `to_dict`, but with only the priors that differ from their defaults."""
        defaults = asdict(Priors())
        priors = {name: value for name, value in asdict(self.priors).items() if value != defaults[name]}
        return self.to_dict() | {"priors": priors}

    def keywords(self) -> dict[str, Any]:
        """The arguments that give this analysis to a study's entry point, leaving out defaults."""
        return {name: value for name, value in vars(self).items() if value != getattr(Analysis(), name)}

    @classmethod
    def from_dict(cls, values: Any) -> "Analysis":
        values = checked_keys(values, field_names(cls), "the analysis")
        priors = checked_keys(values.get("priors", {}), field_names(Priors), "the priors")
        return cls(**values | {"priors": Priors(**priors)})


def field_names(cls: Any) -> list[str]:
    return [each.name for each in fields(cls)]


def checked_keys(values: Any, known: Collection[str], where: str) -> dict[str, Any]:
    """A table from a file, refused if it has an unknown key, with the likeliest right spelling."""
    if not isinstance(values, Mapping):
        raise InputError(f"Expected a table of settings for {where}, not {values!r:.80}.")
    for key in values:
        if key not in known:
            close = difflib.get_close_matches(str(key).lower(), known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(known)}."
            raise InputError(f"Unknown key {key!r:.80} in {where}. {hint}")
    return dict(values)
