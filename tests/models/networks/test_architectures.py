"""Each forward pass and its gradient, against ordinary torch modules with the same weights."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from benchmarks.plain_torch import COUNTERPARTS, MODULES
from rockcore.models.networks.layers import no_dropout


def dense_parameters(names, module):
    layers = [layer for layer in module.modules() if isinstance(layer, nn.Linear | nn.Conv1d)]
    found = {}
    for name, layer in zip(names, layers, strict=True):
        found[f"{name}.weight"] = layer.weight.flatten(1)
        found[f"{name}.bias"] = layer.bias[:, None]
    return found


def weights_of(family, module):
    """A module's parameters, as rockcore names and lays them out."""
    if family == "mlp":
        return dense_parameters(range(len(module) // 3 + 1), module)
    if family == "cnn":
        return dense_parameters(["filters", "hidden", "head"], module)
    weights = dense_parameters(["head"], module.head)
    if family == "lstm":
        lstm = module.lstm
        columns = lstm.weight_ih_l0, lstm.bias_ih_l0 + lstm.bias_hh_l0, lstm.weight_hh_l0
        return weights | {"gates": torch.column_stack(columns)}
    weights |= {"tokens.weight": module.slopes.T, "tokens.bias": module.levels.T}
    for number, layer in enumerate(module.layers):
        weights |= dense_parameters([f"{number}.{n}" for n in ("mix", "widen", "narrow")], layer)
        query, key, value = layer.self_attn.in_proj_weight.chunk(3)
        query_bias, _, value_bias = layer.self_attn.in_proj_bias[:, None].chunk(3)
        weights[f"{number}.key"] = key
        weights |= {f"{number}.query.weight": query, f"{number}.query.bias": query_bias}
        weights |= {f"{number}.value.weight": value, f"{number}.value.bias": value_bias}
    return weights | {"summary": module.summary.T}


def check_against_modules(family, inputs, rows=5, **changes):
    settings = COUNTERPARTS[family](**changes).settings()
    architecture = COUNTERPARTS[family].architecture(settings)
    torch.manual_seed(0)
    modules = nn.ModuleList(MODULES[family](inputs, settings) for _ in range(2)).double()
    parameters = [each for each in modules.parameters() if each.requires_grad]
    for each in parameters:  # some biases start at zero
        each.data += 0.2 * torch.randn_like(each)
    first, second = (weights_of(family, module) for module in modules)
    drawn = architecture.draw(inputs, np.random.default_rng(0))
    assert {name: each.shape for name, each in drawn.items()} == {
        name: each.shape for name, each in first.items()
    }

    x = torch.randn(2, inputs, rows, dtype=torch.float64)
    stacked = {name: torch.stack([first[name], second[name]]) for name in first}
    ours = architecture.forward(stacked, x, no_dropout)
    plain = torch.stack([module(own.T).T for module, own in zip(modules, x, strict=True)])
    torch.testing.assert_close(ours, plain, rtol=0, atol=1e-10)
    weights = {name: each.detach().numpy() for name, each in first.items()}
    predicted = COUNTERPARTS[family].predictor(architecture, weights).predict(x[0].T.numpy())
    np.testing.assert_allclose(predicted, plain[0, 0].detach(), rtol=0, atol=1e-10)
    gradients = [torch.autograd.grad(each.square().sum(), parameters) for each in (ours, plain)]
    torch.testing.assert_close(*gradients, rtol=1e-9, atol=1e-9)


SIZES = st.integers(1, 9)


@given(SIZES, st.lists(SIZES, min_size=1, max_size=3))
def test_perceptron(inputs, sizes):
    check_against_modules("mlp", inputs, sizes=sizes)


@given(SIZES, SIZES, st.integers(1, 4))
def test_convolution(inputs, width, kernel):
    check_against_modules("cnn", inputs, width=width, kernel=kernel, dense_width=5)


@given(SIZES, SIZES)
def test_recurrent(inputs, width):
    check_against_modules("lstm", inputs, width=width)


@pytest.mark.parametrize("inputs", [1, 4, 20])  # many tokens attend by another route
@pytest.mark.parametrize(("layers", "heads", "rows"), [(1, 2, 5), (2, 4, 1), (3, 1, 5), (2, 2, 3)])
def test_encoder(inputs, layers, heads, rows):
    check_against_modules("transformer", inputs, rows, width=8, layers=layers, heads=heads)
