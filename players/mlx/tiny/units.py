"""The tokenizer of a tiny model: whole units of a game's text, and bytes for all else.

A unit is a piece, a test, a label or a bit of syntax, with the punctuation around it. No unit spans
two tests or two pieces, so the tokenizer knows nothing of which rules there are.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import mlx.core as mx
import tokenizers

_LEAST_COUNT = 2
_MOST_TOKENS = 2048
_FIELD = r'"[a-z]\w*":(?:"[A-Z]\w*"|-?\d+)'
_UNITS = "|".join(
    [
        r'\{"action":"submit","rule":"',
        r'(?:\{"action":"experiment","scene":)?[\[,]"[^"\[\]{}]+"(?=[,\]])(?:\]\})?',
        rf'\{{(?!"action"|"count"){_FIELD}(?:,{_FIELD})*\}}',  # a piece, as an object
        r'(?:\{"action":"experiment","scene":)?[\[,]-?\d+(?=[,\]])(?:\]\})?',  # a mere number
        r'\{"action":"experiment","scene":\[',
        r'\],"label":[a-z]+,"sources":\[',
        r'"[a-z]+_remaining":\d+,',
        r"(?:\] is )?(?:true|false)\n(?:Budget \d+(?:, submissions \d+)?)?",
        r"\nOnly \w+ is on offer",
        r" ?\(!?= \(\w+ x\d\) (?:\w+|\(\w+ x\d\))\)",
        r" ?\([^\s()]+(?: x\d){0,2}",
        r'\)+(?:"\})?',
        r" ?\w+",
        r"[^\w\s]+ ?",
        r"\s+",
    ]
)
_WORD = re.compile(r"\w+")


def unit_tokenizer(texts: Iterable[str], special: Sequence[str]) -> tokenizers.Tokenizer:
    """A tokenizer with a token for each byte, and for each of the commonest units."""
    split = tokenizers.pre_tokenizers
    into_units = split.Split(tokenizers.Regex(_UNITS), "isolated")
    into_bytes = split.ByteLevel(add_prefix_space=False, use_regex=False)
    splitter = split.Sequence([into_units, into_bytes])
    counts: Counter[str] = Counter()
    for text, times in Counter(texts).items():
        for unit, _ in splitter.pre_tokenize_str(text):
            counts[unit] += times
    common = [unit for unit, count in counts.most_common() if count >= _LEAST_COUNT]
    tokens = list(dict.fromkeys([*special, *sorted(split.ByteLevel.alphabet()), *common]))
    numbers = {token: number for number, token in enumerate(tokens[:_MOST_TOKENS])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(numbers, [], ignore_merges=True))
    tokenizer.pre_tokenizer = splitter
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens(list(special))
    return tokenizer


def word_matrix(tokenizer: Any, size: int) -> mx.array:
    """Which words each token's text holds: a row for each token, a column for each shared word.

    A token's punctuation, taken together, counts as one more word.
    """
    texts = [tokenizer.decode([token], skip_special_tokens=True) for token in range(size)]
    held = [{*_WORD.findall(text.lower()), _WORD.sub("", text)} - {""} for text in texts]
    counts = Counter(word for words in held for word in words)
    shared = sorted(word for word, count in counts.items() if count > 1)
    return mx.array([[word in words for word in shared] for words in held], mx.float32)
