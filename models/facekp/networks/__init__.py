"""The networks, as torch modules. Nothing else in the library imports this on a CPU install."""

from collections.abc import Callable

import torch

from facekp.checkpoint import Checkpoint, ModelSpec
from facekp.networks.base import Network, Output
from facekp.networks.heatmap import HeatmapNetwork
from facekp.networks.linear import LinearNetwork
from facekp.networks.scout import ScoutNetwork
from facekp.networks.small import SmallNetwork

__all__ = ["ARCHITECTURES", "Network", "Output", "build_network", "load_network", "to_checkpoint"]

ARCHITECTURES: dict[str, Callable[..., Network]] = {
    "resnet18-heatmap": HeatmapNetwork,
    "resnet18-linear": LinearNetwork,
    "scout": ScoutNetwork,
    "small": SmallNetwork,
}


def build_network(spec: ModelSpec) -> Network:
    """The network that ``spec`` describes, with random weights."""
    return ARCHITECTURES[spec.architecture](spec, **spec.settings)


def load_network(checkpoint: Checkpoint) -> Network:
    """The checkpoint's network in float32, ready for inference."""
    network = build_network(checkpoint.spec)
    network.load_state_dict({name: torch.tensor(t) for name, t in checkpoint.tensors.items()})
    return network.eval()


def to_checkpoint(network: Network) -> Checkpoint:
    """The network's spec, with its weights in half precision."""
    state = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).contiguous().cpu().numpy()
        for name, tensor in network.state_dict().items()
    }
    return Checkpoint(network.spec, state)
