"""A picture of the learned filters."""

from pathlib import Path

import torch
from matplotlib.figure import Figure
from torch import Tensor, nn
from torch.nn import functional

_SHOWN = 32


def plot_filters(path: Path, network: nn.Module) -> None:
    """A row for each convolution that is wider than a pixel."""
    convolutions = {n: m for n, m in network.named_modules() if isinstance(m, nn.Conv2d)}
    wide = {n: m for n, m in convolutions.items() if m.kernel_size[0] > 1} or convolutions
    figure = Figure(figsize=(12, 0.65 * len(wide) + 0.6))
    figure.suptitle("The first filters of each layer, each on the input that it weighs most")
    figure.subplots_adjust(0.01, 0.01, 0.99, 1 - 0.65 / figure.get_figheight(), hspace=0.7)
    for row, (name, convolution) in enumerate(wide.items(), 1):
        axes = figure.add_subplot(len(wide), 1, row)
        axes.imshow(_strip(convolution.weight.detach().float().cpu()).numpy())
        shape = "×".join(map(str, convolution.weight.shape))
        axes.set_title(f"{name}  ({shape})", loc="left", fontsize=8, pad=2)
        axes.set_axis_off()
    figure.savefig(path, dpi=100)


def _strip(weight: Tensor) -> Tensor:
    """RGB ``(rows, columns, 3)`` from 0 to 1, on which a weight of zero is mid grey."""
    filters = weight[:_SHOWN]
    if filters.shape[1] != 3:
        strongest = filters.square().sum(dim=(2, 3)).argmax(dim=1)
        filters = filters[torch.arange(len(filters)), strongest, None].expand(-1, 3, -1, -1)
    filters = 0.5 + 0.5 * filters / filters.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12)
    spaced = functional.pad(filters, (0, 1, 0, 0, 0, 0, 0, _SHOWN - len(filters)), value=1)
    return spaced.permute(2, 0, 3, 1).flatten(1, 2)
