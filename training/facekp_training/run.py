"""A run's folder: its recipe, its history, its model, and the state from which it resumes."""

import json
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from facekp.errors import InvalidOptionError
from facekp.files import write_atomically
from facekp_training.recipe import Recipe, format_recipe, load_recipe

History = list[dict[str, float]]


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def recipe_path(self) -> Path:
        return self.folder / "recipe.toml"

    @property
    def model_path(self) -> Path:
        return self.folder / "model.safetensors"

    @property
    def history_path(self) -> Path:
        return self.folder / "history.json"

    @property
    def state_path(self) -> Path:
        return self.folder / "state.safetensors"

    def claim(self, recipe: Recipe) -> None:
        """Make the folder this recipe's, unless it holds another recipe's work."""
        if self.history_path.exists() and load_recipe(self.recipe_path) != recipe:
            raise InvalidOptionError(f"{self.folder} holds a run of another recipe: choose another")
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.recipe_path, format_recipe(recipe).encode())

    def save_state(self, networks: nn.Module, optimiser: torch.optim.Optimizer, history: History) -> None:
        tensors = {f"networks/{name}": tensor for name, tensor in networks.state_dict().items()}
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": tensor for name, tensor in state.items()}
        tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
        write_atomically(self.state_path, save(tensors, {"history": json.dumps(history)}))
        write_atomically(self.history_path, json.dumps(history, indent=1).encode())

    def restore_state(self, networks: nn.Module, optimiser: torch.optim.Optimizer) -> History:
        """Load what ``save_state`` last wrote, and return the history up to there."""
        if not self.state_path.exists():
            return []
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in load_file(self.state_path).items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor
        networks.load_state_dict(groups.pop("networks"))
        parameters = [p for group in optimiser.param_groups for p in group["params"]]
        # Fused optimisers walk a parameter and its moments in step, so their layouts must match.
        state = {
            int(index): {
                name: torch.empty_like(parameters[int(index)]).copy_(t) if t.ndim else t
                for name, t in tensors.items()
            }
            for index, tensors in groups.items()
        }
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        with safe_open(self.state_path, "pt") as file:
            history: History = json.loads(file.metadata()["history"])
        return history
