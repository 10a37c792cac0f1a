"""The published settings."""

from dataclasses import dataclass

from dualhgcn_np.embedding.settings import Settings


@dataclass(frozen=True, kw_only=True)
class PaperSettings(Settings):
    """negatives: for each end of each pair. dropout: the share of the activations that is dropped."""

    preset = "paper"

    dim: int = 32
    layers: int = 2
    conv: str = "asym"
    base: str = "merged"
    intra: bool = True
    inter: bool = True
    init: str = "autoencoder"
    negatives: int = 2
    negative_power: float = 0.0
    positive_weight: float = 0.5
    dropout: float = 0.5
    learning_rate: float = 0.005
    weight_decay: float = 5e-4
    epochs: int = 400

    @property
    def closing_epochs(self) -> int:
        return min(self.update_epochs, self.epochs)

    @property
    def unvalidated_epochs(self) -> int:
        return self.epochs

    @property
    def update_epochs(self) -> int:
        return 40


PAPER = PaperSettings()
