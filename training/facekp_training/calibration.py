"""Turns a network's own spread into a radius that holds the true point 90% of the time."""

import torch

from facekp.networks import Network
from facekp_training.datasets.canvases import Canvases
from facekp_training.recipe import Augmentation
from facekp_training.validation import UNCHANGED, predict

COVERAGE = 0.9
FEWEST_FACES = 20
#: Held-out faces are mostly easy ones. Spoilt copies show how the error grows on hard ones.
_SPOILT = Augmentation(shift=0.03, zoom=1.05, roll=4, blur=0.5, noise=0.3, occlusion=0.5)


def calibrate(network: Network, held_out: Canvases) -> tuple[float, float] | None:
    """``(a, b)`` of the radius ``a * spread ** b``, by quantile regression on logarithms.

    None for a network without a spread, or with too few held-out faces to trust the fit.
    """
    faces = held_out[held_out.labelled]
    if len(faces) < FEWEST_FACES:
        return None
    torch.manual_seed(0)
    errors, spreads = [], []
    for settings in (UNCHANGED, _SPOILT):
        crops, output = predict(network, faces, settings)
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
