"""ResNet18 with a linear head."""

import torch
from torch import Tensor, nn

from facekp.checkpoint import ModelSpec
from facekp.networks.backbone import Backbone
from facekp.networks.base import Network, Output


class LinearHead(nn.Linear):
    """Answers each coordinate as a fraction of the crop, from its centre."""

    size: Tensor

    def __init__(self, inputs: int, spec: ModelSpec) -> None:
        super().__init__(inputs, 2 * spec.points)
        self.register_buffer("size", torch.tensor(spec.input_size).float(), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """Points ``(n, k, 2)`` in crop pixels, from features ``(n, inputs)``."""
        with torch.autocast(features.device.type, enabled=False):
            fractions = torch.unflatten(super().forward(features.float()), 1, (-1, 2))
            return fractions * self.size + (self.size - 1) / 2


class LinearNetwork(Network):
    """Reads all coordinates off the backbone's pooled features."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self.backbone = Backbone(spec.channels)
        self.head = LinearHead(512, spec)

    def predict(self, crops: Tensor) -> Output:
        return Output(self.head(self.backbone(crops)[-1].mean(dim=(2, 3))))
