"""Trains, evaluates and exports the networks that facekp serves."""
