"""The difference that pacing makes to what users say and do: the paced arm against the holdout."""

from legato_lab.lift.report import lift_of_experiment, lift_of_ratings

__all__ = ["lift_of_experiment", "lift_of_ratings"]
