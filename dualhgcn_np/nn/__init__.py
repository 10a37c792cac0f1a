"""The mathematics: operators, layers, losses and Adam, each backward beside its forward."""
