"""Which types join a pair, given that something does."""

from dualhgcn_np.type_prediction.predictor import TypePredictor, predict_types

__all__ = ["TypePredictor", "predict_types"]
