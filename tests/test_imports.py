from graphlib import TopologicalSorter

from tests.imports import FILES, OURS


def test_no_modules_import_each_other_in_a_circle():
    assert "encoder_lib.diagnose.render" in OURS["encoder_lib.diagnose.report"]
    assert set(TopologicalSorter(OURS).static_order()) == set(FILES)
