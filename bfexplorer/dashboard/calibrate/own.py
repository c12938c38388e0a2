"""What the Calibrate page knows of a visitor's genes when it has only a saved study of them."""

from dataclasses import asdict, dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from bfexplorer.errors import InputError
from bfexplorer.inference.estimates import BayesFactor
from bfexplorer.studies.calibration.significance import DissonanceTest
from bfexplorer.studies.calibration.study import CalibrationStudy


@dataclass(frozen=True)
class OwnValues:
    """The genes' log Bayes factor, and the test of their dissonance."""

    observed: BayesFactor | None = None
    test: DissonanceTest | None = None

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "OwnValues":
        try:
            return TypeAdapter(cls).validate_python(record)
        except ValidationError as error:
            raise InputError(
                f"This study's values for your genes are damaged: {error.errors()[0]['msg']}."
            ) from None


@dataclass(frozen=True)
class Reopened:
    """The `values` hold only for this study and seed. Its design can still be used with other settings."""

    study: CalibrationStudy
    seed: int
    values: OwnValues
