"""The form in which cases are searched.

It is made here and not in SQL. SQLite knows the letter case of ASCII alone, and Postgres knows
only what its locale does.
"""

import unicodedata


def folded(text: str) -> str:
    """Returns the text without letter case or accents, however its letters were composed."""
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


def search_text(*names: str | None) -> str:
    """Returns names as one text to search. No search holds a line break, so none spans two."""
    return "\n".join(folded(name) for name in names if name)
