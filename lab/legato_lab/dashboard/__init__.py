"""The live page of `legato dashboard`."""
