"""The encoder's vectors. Each distinct text is encoded once, the most promising first, at a bounded rate."""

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
        encoder = self._encoder()
        return int(self._keep(encoder.encode([encoder.tokens(topic)]))[0]) if encoder else 0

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
        return self._vectors[: self.count].nbytes + self._slots.nbytes + self._waiting.nbytes

    def _encode(self, texts: Ints, least_credit: int) -> None:
        texts = texts[(self.slots(texts) == 0) & (texts > 0)]
        if not len(texts) or not (encoder := self._encoder()):
            return
        tokens: dict[int, list[int]] = {}
        for number in dict.fromkeys(texts.tolist()):
            if self._credit <= least_credit:
                break
            tokens[number] = encoder.tokens(self._state.texts.text(number) or "")
            self._credit -= len(tokens[number])
        self._slots[list(tokens)] = self._keep(encoder.encode(list(tokens.values())))

    def _keep(self, vectors: Floats) -> Ints:
        if not self._vectors.size:
            self._vectors = np.zeros((1, vectors.shape[1]), np.int8)
        slots = np.arange(self.count, self.count + len(vectors))
        self.count += len(vectors)
        self._vectors = grown(self._vectors, self.count)
        self._vectors[slots] = np.clip(np.rint(SCALE * vectors), -127, 127)
        return slots

    def _encoder(self) -> encoders.Encoder | None:
        try:
            encoder, self.error = encoders.get(self._state.settings.encoder or ""), None
        except encoders.NoEncoder as error:
            self.error = f"{error}; the session runs on words alone"
            return None
        return encoder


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
