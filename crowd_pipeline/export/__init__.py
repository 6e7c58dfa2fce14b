"""A result as a training set: one file, or a folder that Hugging Face `datasets` loads."""

from crowd_pipeline.export.published import export_labels
from crowd_pipeline.export.writing import Exported, training_table

__all__ = ["Exported", "export_labels", "training_table"]
