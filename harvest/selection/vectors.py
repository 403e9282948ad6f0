"""The encoder's vectors. Each distinct text is encoded once, the most promising first, at a bounded rate."""

from collections.abc import Iterable

import numpy as np

from harvest.arrays import Floats, Ints, grown, kernel
from harvest.engine.state import State
from harvest.selection.ranking import Ranking
from harvest.text import encoders

TOKENS_A_PICK, MOST_TOKENS = 48, 2400
"""Each pick earns the encoder so many tokens. It starts with the most that it can save up."""
SCALE = 300
"""A unit vector's components are kept as bytes, at this many steps to one."""


class TextVectors:
    def __init__(self, state: State, salt: int) -> None:
        self._state = state
        self.error: str | None = None
        self.count = 1
        self._vectors: Ints = np.zeros((1, 0), np.int8)
        """Slot 0 stays zero, for the texts that are not encoded."""
        self._slots: Ints = np.zeros(16, np.int32)
        """By the number of the text."""
        self._waiting = Ranking(salt)
        self._credit = MOST_TOKENS

    @property
    def width(self) -> int:
        """That of the vectors, or 0 until there is one."""
        return int(self._vectors.shape[1])

    def earn(self) -> None:
        self._credit = min(self._credit + TOKENS_A_PICK, MOST_TOKENS)

    def slots(self, texts: Ints) -> Ints:
        self._slots = grown(self._slots, len(self._state.texts))
        return self._slots[texts]

    def centred(self, slots: Ints, centre: Floats, length: float) -> Floats:
        """The vectors less the centre, at this length."""
        return _centred(self._vectors, slots, centre, length)

    def mean(self, slots: Ints) -> Floats:
        """It is shrunk toward zero, so that a few vectors are not each other's opposites."""
        mean: Floats = self._vectors[slots].sum(axis=0, dtype=np.float32) / np.float32(
            np.count_nonzero(slots) + 5
        )
        return mean

    def encode_topic(self, topic: str) -> int:
        """Its slot."""
        slots = self._slots_of([topic], least_credit=None)
        return slots[0] if slots else 0

    def encode(self, texts: Ints) -> None:
        """Encode these, latest first, for as long as the credit is not deep in debt."""
        self._encode(texts[::-1], -MOST_TOKENS)

    def note(self, vertices: Ints, scores: Floats) -> None:
        """These have texts that are not encoded, and are so promising."""
        self._waiting.put(vertices, scores, len(self._state.graph))

    def encode_best(self, texts: Ints) -> Ints:
        """Spend the credit on the best open vertices, whose texts these are. Returns those encoded."""
        done = [np.zeros(0, np.int32)]
        while self._credit > 0 and len(
            best := self._waiting.take(8 + self._credit // 4, self._state.frontier.open)
        ):
            self._encode(texts[best], 0)
            left = self.slots(texts[best]) == 0
            done.append(best[~left])
            if left.any():
                self.note(best[left], self._waiting.scores[best[left]])
                break
        return np.concatenate(done)

    @property
    def nbytes(self) -> int:
        return self._vectors.nbytes + self._slots.nbytes + self._waiting.nbytes

    def _encode(self, texts: Ints, least_credit: int) -> None:
        if numbers := list(dict.fromkeys(texts[(self.slots(texts) == 0) & (texts > 0)].tolist())):
            slots = self._slots_of((self._state.texts.text(each) or "" for each in numbers), least_credit)
            self._slots[numbers[: len(slots)]] = slots

    def _slots_of(self, texts: Iterable[str], least_credit: int | None) -> list[int]:
        """Encode the first of these, until the credit is down to this. With None, they cost nothing."""
        name = self._state.settings.encoder or ""
        try:
            encoder, tokens = encoders.get(name), []
            for text in texts:
                if least_credit is not None and self._credit <= least_credit:
                    break
                tokens.append(encoder.tokens(text))
                self._credit -= len(tokens[-1]) * (least_credit is not None)
            slots = self._keep(encoder.encode(tokens))
        except encoders.NoEncoder as error:
            self.error = f"{error}; the session runs on words alone"
            return []
        except Exception as error:  # The event is in the log by now, so the call must not fail.
            self.error = f"the encoder {name!r} failed: {encoders.cause(error)}; new texts go by their words"
            return []
        self.error = None if slots else self.error
        return slots

    def _keep(self, vectors: Floats) -> list[int]:
        if not self.width:
            self._vectors = np.zeros((1, vectors.shape[1]), np.int8)
        if vectors.shape[1] != self.width:
            raise ValueError("it is not the model that the session began with")
        first, self.count = self.count, self.count + len(vectors)
        self._vectors = grown(self._vectors, self.count)
        self._vectors[first : self.count] = np.clip(np.rint(SCALE * vectors), -127, 127)
        return list(range(first, self.count))


@kernel
def _centred(vectors: Ints, slots: Ints, centre: Floats, length: float) -> Floats:
    rows = np.zeros((len(slots), len(centre)), np.float32)
    for i, slot in enumerate(slots):
        if slot:
            row, vector, squares = rows[i], vectors[slot], np.float32(1e-6)
            for place in range(len(centre)):
                row[place] = vector[place] - centre[place]
                squares += row[place] * row[place]
            row *= np.float32(length / np.sqrt(squares))
    return rows
