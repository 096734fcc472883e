"""A source's conclusions. Each rests on one or a few claims, and takes its verdict from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tfal.reproduce.claims import Claim

ClaimsByItem = Mapping[str, Sequence[Claim]]


def named_claim(claims: ClaimsByItem, reference: str) -> Claim:
    """The claim that ``"ITEM: the first words of its text"`` names."""
    item, _, words = reference.partition(": ")
    found = [claim for claim in claims[item] if claim.text.startswith(words)]
    if len(found) != 1:
        raise ValueError(f"{len(found)} claims of {item} begin with {words!r}, and exactly one must")
    return found[0]


@dataclass(frozen=True)
class Conclusion:
    """One statement of a source.

    Attributes:
        published: what the source reports, in its own numbers where it has any.
        measured: our measurement in words, with ``{}`` for the value of each claim.
        rests_on: those claims, as ``named_claim`` takes them.
        cause: why we do not reproduce it, as far as stored runs show.
        shown_by: the ablations' claims that show the cause of a conclusion that differs.
    """

    section: str
    text: str
    published: str
    measured: str
    rests_on: Sequence[str]
    cause: str = ""
    shown_by: Sequence[str] = ()

    @property
    def items(self) -> list[str]:
        """The items whose claims it rests on."""
        return list(dict.fromkeys(reference.partition(": ")[0] for reference in self.rests_on))

    def ours(self, claims: ClaimsByItem) -> str:
        """``measured``, with the means and standard deviations over the seeds."""
        return self.measured.format(*(named_claim(claims, reference).summary for reference in self.rests_on))

    def verdict(self, claims: ClaimsByItem) -> str:
        """It differs if any of its claims does, and is reproduced only if all of them are."""
        verdicts = {named_claim(claims, reference).verdict for reference in self.rests_on}
        return next(each for each in ("differs", "not run", "inconclusive", "reproduced") if each in verdicts)
