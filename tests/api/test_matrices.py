import numpy as np
import pytest
import torch

from otdabench.api.matrices import inner_products

LAYOUTS = {
    "dense": lambda whole: whole[:256, :128].contiguous(),
    "transposed": lambda whole: whole[:128, :256].contiguous().T,
    "some columns": lambda whole: whole[:256, :128],
    "every second row": lambda whole: whole[::2, :128],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch lacks oneDNN")
def test_large_inner_products_are_numpys_and_leave_no_gaps_for_onednn(layout, monkeypatch):
    generator, given = torch.Generator().manual_seed(0), []
    rows, whole = (torch.randn(n, m, generator=generator) for n, m in [(256, 128), (512, 256)])
    points, operator = LAYOUTS[layout](whole), torch.ops.mkldnn._linear_pointwise

    def watched(rows, points, *others):
        given.append(points)
        return operator(rows, points, *others)

    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", watched)
    assert np.allclose(inner_products(rows, points), rows.numpy() @ points.numpy().T, atol=1e-3)
    assert all(each.is_contiguous() or each.T.is_contiguous() for each in given)
