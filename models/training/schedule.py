"""The paper's two stages, as learning rates and loss weights at each step."""

from dataclasses import dataclass

WARM_UP = 60  # steps
FIRST_STAGE = 0.8  # of the steps; the encoder's training ends with it
COOLING = 0.7  # of a network's steps, over which its rate falls to nothing


@dataclass
class Schedule:
    steps: int = 4500
    batch: int = 4  # trees in a step, on each process
    smoothness: float = 0.1  # the weight of that loss in the second stage

    @property
    def first_stage(self) -> int:
        return round(FIRST_STAGE * self.steps)

    def pace(self, network: str, step: int) -> float:
        """Of the full learning rate."""
        last = self.first_stage if network == "encoder" else self.steps
        return max(min((step + 1) / WARM_UP, 1, (last - step) / (COOLING * last)), 0)
