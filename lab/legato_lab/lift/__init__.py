"""The difference that pacing makes to what users say and do: the paced arm against the holdout."""
