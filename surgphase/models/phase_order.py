"""Reading phase scores in the light of the order in which phases occur."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from surgphase.labels import UNLABELLED

# Neighbouring samples repeat each other's errors, so only this much video is one independent look.
EVIDENCE_SECONDS = 7.0
# A change of phase that no training video shows needs half a minute of clear evidence.
_UNSEEN_COUNT = 1e-6
_RAREST_SHARE = 0.01


def count_changes(videos: Sequence[Tensor], phases: int) -> Tensor:
    """[i, j] is how often phase j follows phase i, and a last row how often it starts a video.

    Unlabelled samples are passed over.
    """
    labelled = [torch.cat([torch.tensor([phases]), video[video != UNLABELLED]]) for video in videos]
    pairs = torch.cat([video[:-1] * phases + video[1:] for video in labelled])
    return pairs.bincount(minlength=(phases + 1) * phases).view(phases + 1, phases)


class PhaseOrder(nn.Module):
    """The forward filter of a hidden Markov model over phases. It is causal, and is counted, not trained.

    A few operations are too few for a recurrent model to learn their order, but enough to count it.
    """

    start: Tensor
    transitions: Tensor
    bias: Tensor
    weight: Tensor

    def __init__(self, phases: int) -> None:
        super().__init__()
        self.register_buffer("start", torch.zeros(phases))
        self.register_buffer("transitions", torch.zeros(phases, phases))
        self.register_buffer("bias", torch.zeros(phases))
        self.register_buffer("weight", torch.ones(()))

    def count(self, counts: Tensor, class_weights: Tensor, weight: float) -> None:
        """Set the filter from the training labels.

        Args:
            counts: As `count_changes` gives them.
            class_weights: Those that the scores were trained with.
            weight: How much one sample's scores count. Neighbours repeat each other's errors, so below 1.
        """
        first = counts[-1] + _UNSEEN_COUNT
        changes = counts[:-1] + torch.eye(len(first)) + _UNSEEN_COUNT
        samples = counts.sum(dim=0) * class_weights.cpu()
        self.start.copy_((first / first.sum()).log())
        self.transitions.copy_((changes / changes.sum(dim=1, keepdim=True)).log())
        # The scores already favour long phases. Taking all of that out makes the filter run ahead.
        self.bias.copy_(-0.25 * (samples / samples.sum() + _RAREST_SHARE).log())
        self.weight.fill_(weight)

    def forward(self, logits: Tensor, expected: Tensor) -> tuple[Tensor, Tensor]:
        """Log probabilities [T, phases], and the log probabilities expected of the sample after them."""
        beliefs = []
        for evidence in self.weight * (logits + self.bias):
            beliefs.append((expected + evidence).log_softmax(dim=0))
            expected = (beliefs[-1][:, None] + self.transitions).logsumexp(dim=0)
        return torch.stack(beliefs), expected
