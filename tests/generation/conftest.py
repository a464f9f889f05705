import pytest
from chat_services import Plain


@pytest.fixture
def serve():
    """Starts stand-ins for chat services, and ends them after the test."""
    started = []

    def start(kind=Plain):
        started.append(kind())
        return started[-1]

    yield start
    for service in started:
        service.close()
