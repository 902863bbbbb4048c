"""Keeping a pipeline to the cores and the GPU share that Ray reserved for its worker."""

import math
from dataclasses import replace
from typing import TypeVar

import ray

from facekp_app.settings import PipelineSettings

AnySettings = TypeVar("AnySettings", bound=PipelineSettings)


def within_reservation(settings: AnySettings) -> AnySettings:
    """Fill in what ``settings`` leave to the machine, which this worker shares with others."""
    reserved = ray.get_runtime_context().get_assigned_resources()
    if settings.device == "auto":
        settings = replace(settings, device="cuda" if reserved.get("GPU") else "cpu")
    return replace(settings, threads=settings.threads or math.ceil(reserved.get("CPU") or 1))
