"""Live figures: how each backend's answers went, and what the users of a holdout experiment did."""
