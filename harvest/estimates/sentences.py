"""What is left, in words. The model's advice and the test each have a sentence of their own."""

from harvest.estimates.wire import Estimate, RemainingEstimate


def left_in_brief(remaining: RemainingEstimate) -> str:
    """For a line of status."""
    return f"{_about(remaining.targets_left)} left" + " within reach" * (remaining.test is None)


def left_sentence(remaining: RemainingEstimate) -> str:
    among = f"the {remaining.on_offer:,} " + ("unread in the pool" if remaining.test else "within reach")
    left = f"Targets among {among}: {_about(remaining.targets_left)}."
    return f"{left} Hits in the next {remaining.horizon:,} queries: {_about(remaining.next_hits)}."


def advice_sentence(remaining: RemainingEstimate) -> str:
    of = "" if remaining.test else " of what is within reach"
    return f"The model's advice, for {_percent(remaining.recall)} recall{of}: {remaining.advice}."


def recall_test_sentence(remaining: RemainingEstimate) -> str:
    if remaining.test is None:
        return "The hypergeometric test needs a closed pool, and this one grows by its links."
    verdict, p_value = "passed" if remaining.test.passed else "not passed", remaining.test.p_value
    p = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    return f"The hypergeometric test, for {_percent(remaining.recall)} recall: {verdict} ({p})."


def _about(count: Estimate) -> str:
    if count.low == count.high:
        return f"{count.low:,.0f}"
    return f"about {count.estimate:,.0f} ({count.low:,.0f} to {count.high:,.0f})"


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
