from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of reference data beside the checkout. Its public files may not be redistributed."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the reference data in ../shared/data, which is not part of the repository")
    return SHARED_DATA
