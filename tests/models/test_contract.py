import pytest

import trafficast as tc
from trafficast.contract import CHECKS
from trafficast.models import registry

# The contract is about behaviour, not effort, so slow searches and samplers run briefly here.
BRIEF = {}


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("name", registry.names())
def test_every_registered_model_keeps_the_contract(name, check):
    check(tc.model(name, **BRIEF.get(name, {})))
