"""An estimate with its interval and its counts, as every result holds them."""

from dataclasses import dataclass

WIDEST_BOUNDS = 0.03
"""If unscored games can move a figure by more than this, the scored ones do not speak for all."""


@dataclass(frozen=True)
class Figure:
    """An estimate, with what it rests on.

    Attributes:
        estimate: The win rate or the difference, as a share.
        ci: Its interval's lower and upper limit.
        se: Its standard error.
        df: The degrees of freedom of `se`.
        n_eff: The effective number of games, where the method has one.
        ci_method: The name of the interval's method.
        reason: Why the estimate or the interval is None.
        classes: The number of classes that it rests on.
        items: The number of games planned.
        scored: The number of games that it rests on.
        wins: How many of those were won, where a share counts as such. A difference has None.
        bounds: Where planned games are unscored, the least and the most that the estimate could
            become with them. For a win rate, that is with all of them lost, and all won.
    """

    estimate: float | None = None
    ci: tuple[float, float] | None = None
    se: float | None = None
    df: float | None = None
    n_eff: float | None = None
    ci_method: str | None = None
    reason: str | None = None
    classes: int = 0
    items: int = 0
    scored: int = 0
    wins: float | None = None
    bounds: tuple[float, float] | None = None

    @property
    def wide_bounds(self) -> tuple[float, float] | None:
        """The bounds, if they are so far apart that they take the estimate's place."""
        is_wide = self.bounds and self.bounds[1] - self.bounds[0] > WIDEST_BOUNDS + 1e-9
        return self.bounds if is_wide else None

    def is_established(self, confidence: float) -> bool:
        """Whether a difference's interval excludes 0.

        One that does not vary between classes has no interval. It counts if it holds in so many
        classes that a fair coin would hardly fall the same way as often: six, at 95%.
        """
        if self.ci:
            return self.ci[0] > 0 or self.ci[1] < 0
        classes_affected = abs(self.estimate or 0) * self.classes
        return self.se == 0 and 0.5**classes_affected <= (1 - confidence) / 2

    def text(self, style: str = ".3f") -> str:
        """As "0.191 [0.114, 0.348]", or with wide bounds as "0.270 to 1.000"."""
        if bounds := self.wide_bounds:
            return f"{bounds[0]:{style}} to {bounds[1]:{style}}"
        if self.estimate is None:
            return "none"
        limits = f" [{self.ci[0]:{style}}, {self.ci[1]:{style}}]" if self.ci else ""
        return f"{self.estimate:{style}}{limits}"
