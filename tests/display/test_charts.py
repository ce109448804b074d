import pandas as pd
import pytest

from whyword.display import charts
from whyword.explainers.catalogue import method_styles


@pytest.mark.parametrize("span", [(0, 1), (-0.0105, -0.001), (-0.0018, -0.0001), (-1e-4, 0), (-90_000, 0)])
def test_a_panel_has_room_for_its_axis_label(span):
    fixed = {"method": "lime", "metric": "raopc", "evidence": "all", "subset": "all"}
    summary = pd.DataFrame({**fixed, "k": (2, 20), "mean": span, "low": span, "high": span})
    figure = charts.against_k(
        summary, method_styles(summary.method), "raopc", "all", "Relative AOPC", "All evidence", panel=True
    )
    figure.draw_without_rendering()
    assert figure.axes[0].yaxis.label.get_window_extent().x0 >= 0
