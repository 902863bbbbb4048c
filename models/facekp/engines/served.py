"""A network in the form that every engine runs: uint8 crops in, one row of numbers a crop out."""

from itertools import pairwise
from textwrap import shorten

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from facekp.checkpoint import Checkpoint
from facekp.errors import ModelError
from facekp.networks import ARCHITECTURES, Network, load_network


class ServedNetwork(nn.Module):
    """Takes uint8 ``(n, height, width[, 3])``, and gives what ``Prediction.from_rows`` reads."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.network = _load(checkpoint).requires_grad_(False)
        self.eval()

    def forward(self, crops: Tensor) -> Tensor:
        planes = crops.unsqueeze(1) if crops.ndim == 3 else crops.permute(0, 3, 1, 2)
        points, spread, logit, *_ = self.network(planes.float())
        if spread is None:
            spread = torch.zeros_like(points[:, :, 0])
        logit = torch.zeros_like(points[:, :1, 0]) if logit is None else logit.unsqueeze(1)
        return torch.cat([points.flatten(1).float(), spread.float(), logit.float()], dim=1)


def fold_batch_norms(network: nn.Module) -> None:
    """Merge each batch normalisation into the convolution that is declared just before it."""
    for parent in list(network.modules()):
        for (name, conv), (next_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, next_name, nn.Identity())


def _load(checkpoint: Checkpoint) -> Network:
    spec = checkpoint.spec
    if spec.architecture not in ARCHITECTURES:
        raise ModelError(
            f"{spec.name} has the unknown architecture {spec.architecture!r}. Upgrade facekp."
        )
    for name, tensor in checkpoint.tensors.items():
        if not np.isfinite(tensor).all():
            raise ModelError(f"{spec.name} has weights that are not finite, in {name}. Retrain it.")
    try:
        return load_network(checkpoint)
    except (RuntimeError, TypeError, ValueError) as error:
        # torch gives a heading, then a line for each fault, and a line can list every tensor.
        faults = str(error).splitlines()
        cause = shorten(faults[min(1, len(faults) - 1)], 200)
        raise ModelError(
            f"The weights of {spec.name} do not fit its architecture, {spec.architecture}: {cause}"
        ) from error
