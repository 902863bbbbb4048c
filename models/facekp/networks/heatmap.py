"""The served network: ResNet18 with a heat-map head."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from facekp.checkpoint import ModelSpec
from facekp.networks.backbone import Backbone
from facekp.networks.base import Network, Output, conv_block

STRIDE = 8


def cell_centres(cells: int, device: torch.device | None = None) -> Tensor:
    """Where each column or row of a heat map lies, in crop pixels."""
    return torch.arange(cells, device=device) * STRIDE + (STRIDE - 1) / 2


class HeatmapNetwork(Network):
    """Merges the backbone's features down to stride 8 and reads one heat map a point.

    The mean of each map places its point. The features under the map then correct the point
    and estimate its error.
    """

    cells: Tensor

    def __init__(self, spec: ModelSpec, *, width: int = 96, drop_path: float = 0.0) -> None:
        super().__init__(spec)
        self.backbone = Backbone(spec.channels, drop_path=drop_path)
        self.lateral = nn.ModuleList(conv_block(inputs, width, 1) for inputs in (512, 256, 128))
        self.merge = nn.ModuleList(conv_block(width, width) for _ in range(2))
        self.heat = nn.Conv2d(width, spec.points, 1, bias=False)
        self.judge = nn.Linear(512, 1)
        self.reader = PointReader(spec.points, width)
        columns, rows = (cell_centres(side // STRIDE) for side in spec.input_size)
        cells = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1)
        self.register_buffer("cells", cells.flatten(0, 1), persistent=False)

    def predict(self, crops: Tensor) -> Output:
        _, *features = self.backbone(crops)
        deepest = features.pop()
        merged = self.lateral[0](deepest)
        for level, merge in enumerate(self.merge, 1):
            above = functional.interpolate(merged, scale_factor=2.0)
            merged = merge(self.lateral[level](features.pop()) + above)
        heat = self.heat(merged)
        logit = self.judge(deepest.mean(dim=(2, 3)))[:, 0]
        # Half precision would round positions to a tenth of a pixel or worse.
        with torch.autocast(crops.device.type, enabled=False):
            scores = heat.float().flatten(2)
            weights = scores.softmax(dim=2)
            points = weights @ self.cells
            under = weights @ merged.float().flatten(2).transpose(1, 2)
            correction, spread = self.reader(under, points / self.spec.input_size[0] - 0.5)
            log_heat = scores.log_softmax(dim=2).view(heat.shape) if self.training else None
            return Output(points + correction, spread, logit.float(), log_heat)


class PointReader(nn.Module):
    """Turns the features under each point into a correction and an expected error."""

    def __init__(self, points: int, width: int) -> None:
        super().__init__()
        self.identity = nn.Parameter(0.1 * torch.randn(points, width))
        self.place = nn.Linear(2, width)
        self.answer = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 3))

    def forward(self, features: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        tokens = features + self.identity + self.place(4 * places)
        answer = self.answer(tokens)
        return answer[..., :2], answer[..., 2].exp()
