import pytest

from harvest.simulation.generated import citation_network


@pytest.fixture(scope="session")
def network():
    """4,000 generated papers, of which about 4% are targets."""
    return citation_network(4000)
