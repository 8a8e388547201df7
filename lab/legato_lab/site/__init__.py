"""The web site that the playground, the study and the dashboard share."""
