"""Lets a mixture of experts take the runner-up where its router all but ties, as rounding can make it do."""

from collections.abc import Callable, Collection
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

# Of a router's score. BF16 activations move a score by about 1%.
TIE_MARGIN = 0.03
# Which choice of the forward pass, and for which token.
Tie = tuple[int, int]


class Routing(TorchFunctionMode):
    """Finds the ties in each top-k over [tokens, scores], and settles those in `turned` the other way."""

    def __init__(self, turned: Collection[Tie]) -> None:
        super().__init__()
        self.turned = turned
        self.ties: list[Tie] = []
        self.choices = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func not in (torch.topk, torch.Tensor.topk) or args[0].dim() != 2:
            return func(*args, **kwargs)
        scores, count = args[0], kwargs.get("k") or args[1]
        best, order = scores.topk(count + 1)
        is_tied = best[:, -1] > (1 - TIE_MARGIN) * best[:, -2]
        for token in is_tied.nonzero().flatten().tolist():
            self.ties.append((self.choices, token))
            if self.ties[-1] in self.turned:
                order[token, -2] = order[token, -1]
        self.choices += 1
        return torch.return_types.topk((scores.gather(1, order[:, :count]), order[:, :count]))


def errors_as_ties_are_turned(error: Callable[[], float], tolerance: float, most_turned: int) -> list[float]:
    """`error` runs the model. While it is over the tolerance, the tie that lowers it most is turned."""

    def run(turned: list[Tie]) -> tuple[float, list[Tie], list[Tie]]:
        with Routing(turned) as routing:
            return error(), turned, [tie for tie in routing.ties if tie not in turned]

    least, turned, ties = run([])
    errors = [least]
    while least > tolerance and ties and len(turned) < most_turned:
        least, turned, ties = min(run([*turned, tie]) for tie in ties)
        errors.append(least)
    return errors
