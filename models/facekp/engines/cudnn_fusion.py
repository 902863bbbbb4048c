"""Running a convolution, its shortcut and its ReLU as one cuDNN kernel.

On a GPU, a ResNet in half precision spends as long moving features between kernels as it spends
on convolutions.
"""

import operator

import torch
from torch import Tensor, fx, nn

from facekp.engines.rewrites import PixelStem
from facekp.networks.backbone import Backbone


class ConvRelu(nn.Module):
    """``relu(conv(features) + shortcut)``."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv

    def forward(self, features: Tensor, shortcut: Tensor | None = None) -> Tensor:
        conv = self.conv
        if not features.is_cuda:
            return torch.relu(conv(features) if shortcut is None else conv(features) + shortcut)
        features = features.to(conv.weight.dtype, memory_format=torch.channels_last)
        rest = (conv.bias, conv.stride, tuple(map(int, conv.padding)), conv.dilation, conv.groups)
        if shortcut is None:
            return torch.cudnn_convolution_relu(features, conv.weight, *rest)
        shortcut = shortcut.to(conv.weight.dtype, memory_format=torch.channels_last)
        return torch.cudnn_convolution_add_relu(features, conv.weight, shortcut, 1.0, *rest)


def fuse_convolutions(network: nn.Module) -> None:
    """Rewrite the backbone and the sequences of a network whose batch norms are folded."""
    for name, child in list(network.named_children()):
        if isinstance(child, Backbone | nn.Sequential):
            setattr(network, name, _fused(child))
        else:
            fuse_convolutions(child)


class _Tracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return not isinstance(m, nn.Identity | nn.Sequential | PixelStem)


def _fused(module: nn.Module) -> nn.Module:
    traced = fx.GraphModule(module, _Tracer().trace(module))

    def layer(node: object) -> nn.Module | None:
        called = isinstance(node, fx.Node) and node.op == "call_module"
        return traced.get_submodule(node.target) if called else None  # type: ignore[attr-defined]

    for relu in list(traced.graph.nodes):
        if relu.target is not torch.relu and not isinstance(layer(relu), nn.ReLU):
            continue
        before = relu.args[0]
        node, *shortcut = before.args if before.target is operator.add else (before,)
        conv = layer(node)
        if isinstance(conv, nn.Conv2d) and len(before.users) == len(node.users) == 1:
            traced.add_submodule(f"fused_{node.name}", ConvRelu(conv))
            with traced.graph.inserting_before(relu):
                fused = traced.graph.call_module(f"fused_{node.name}", (*node.args, *shortcut))
            relu.replace_all_uses_with(fused)
            for replaced in dict.fromkeys((relu, before, node)):
                traced.graph.erase_node(replaced)
    traced.recompile()
    return traced.eval()
