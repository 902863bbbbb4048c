"""Turns a network's own spread into a radius that holds the true point 90% of the time."""

import torch

from facekp.networks import Network
from facekp_training.datasets.canvases import Canvases
from facekp_training.recipe import Augmentation
from facekp_training.validation import predict

COVERAGE = 0.9
FEWEST_FACES = 20
#: Crops as loosely framed as the scout's. Exact frames would hint at the jaw and narrow the radius,
#: and so would painted-on occluders, which the network knows better than real ones.
_AS_SERVED = Augmentation(shift=0.035, zoom=1.07, roll=4, mirror=True)
_PASSES = 3


def calibrate(network: Network, held_out: Canvases) -> tuple[float, float] | None:
    """``(a, b)`` of the radius ``a * spread ** b``, by quantile regression on logarithms.

    None for a network without a spread, or with too few held-out faces to trust the fit.
    """
    faces = held_out[held_out.labelled]
    if len(faces) < FEWEST_FACES:
        return None
    torch.manual_seed(0)
    errors, spreads = [], []
    for _ in range(_PASSES):
        crops, output = predict(network, faces, _AS_SERVED)
        if output.spread is None:
            return None
        errors.append((output.points - crops.points).norm(dim=-1).flatten())
        spreads.append(output.spread.flatten())
    powers = torch.linspace(0.5, 1.5, 21, device=faces.pixels.device)[:, None]
    rest = torch.cat(errors).clamp(min=1e-6).log() - powers * torch.cat(spreads).log()
    level = rest.kthvalue(round(COVERAGE * rest.shape[1]), dim=1, keepdim=True).values
    pinball = torch.maximum(COVERAGE * (rest - level), (COVERAGE - 1) * (rest - level))
    best = pinball.mean(dim=1).argmin()
    return round(float(level[best].exp()), 4), round(float(powers[best]), 2)
