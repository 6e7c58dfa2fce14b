"""Settings of the simulated crowd. The defaults are the SLNC paper's."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from crowd_pipeline.settings.group import Group


class CrowdSettings(Group):
    crowd_size: PositiveInt = 8
    """Simulated workers. Each votes on every item."""
    crowd_accuracy: float = Field(default=0.6, ge=0, le=1)
    """Mean accuracy of a simulated worker."""
    crowd_spread: NonNegativeFloat = 0.1
    """Standard deviation of the simulated workers' accuracies."""
