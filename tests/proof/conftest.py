import pytest

from encoder_lib.proof import opinion


@pytest.fixture(params=["both defences", "rules alone"])
def defences(request):
    if request.param == "rules alone":
        with opinion.switched_off():
            yield
    else:
        yield
