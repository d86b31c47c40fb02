"""The move that a reply states: the whole reply, an answer that ends it, or a field of its one JSON object.

Prose is never searched. A refusal costs a language model one more prompt, and a misread may cost it the game.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.limits import MAX_MOVE_CHARS, MAX_REPLY_CHARS

HOW_TO_ANSWER = 'End your reply with "Answer:" and one legal move, with nothing after it.'

# A reply may be very long, so no pattern here may scan the same text again from each of its characters.
_THINKING_TAG = re.compile(r"(?i)<(?P<slash>/?)(?P<name>think|thinking|thought|reasoning)>")
_END_TOKEN = re.compile(
    r"</s>|<(?:eos|pad|end_of_turn)>"
    r"|<[|｜](?:end|endoftext|end_of_text|end▁of▁sentence|im_end|eot_id|eom_id|return)[|｜]>"
)
_JSON_START = re.compile(r"(?i)`*(?:json)?\s*(?=\{\s*[\"'])")
_MOVE_KEY = re.compile(r"(?i)(?:final[ _-]?)?(?:move|answer)")
_OPENER = re.compile(
    r"""(?ix)
      (?P<box> \\boxed \ ? \{ )
    | < (?P<tag> answer | move ) >
    | (?P<label> \*{0,3} (?<![a-z]) (?: (?: so | here\ is | here['’]s | my | the | final ) \ ){0,4}
                 answer [*_]{0,3} \ ? [:：] )
    """
)
#: After another word or a quotation mark, "answer:" is prose, as in "a bad answer:" or 'I must write "Answer:"'.
_PROSE_BEFORE = re.compile(r"""(?:[^\W_][ *_`]*|["'“‘])\Z""")
_MARKDOWN = re.compile(r"(?m)```(?:text|plaintext)\b|`|\*\*|\b_{1,3}|_{1,3}\b(?!\{)|^(?:#{1,6}|>) ")
#: A single asterisk is dress only in a pair, since a game may use one, as Quarto's (D*) does.
_ITALICS = re.compile(r"(?<!\w)\*([^*\n]+)\*")
_SUBSCRIPT = re.compile(r"(?<=[A-Za-z])_\{?([0-9])")
_LATEX = re.compile(r"\\(?:text(?:bf|tt|it|rm)?|math(?:bf|tt|it|rm)|displaystyle|quad)\b|\\[ ,;()\[\]]|[${}]|\b~\b")
_CLOSING_TAG = re.compile(r"(?i)</(?:answer|move)>")
_QUOTE = re.compile(r"""["“”]|(?<!\w)['‘]|['’](?!\w)""")
_I_WILL = re.compile(r"(?i)^I(?: will|['’]ll)? ")


class StatedAnswer(NamedTuple):
    """What follows one "Answer:", box or tag, as far as the next of them."""

    move: str
    #: The text after the move.
    rest: str
    #: False if the box or tag is left open.
    is_closed: bool = True


def read_reply(reply: str, parse: Callable[[str], int]) -> int:
    """Return the action that a reply states, legal or not. `parse` reads one move as a person types it."""
    if len(reply) > MAX_REPLY_CHARS:
        raise FourfoldError(f"A reply has at most {MAX_REPLY_CHARS:,} characters, not {len(reply):,}.")
    text = _END_TOKEN.sub(" ", _without_thinking(reply)).strip()
    if not text:
        raise FourfoldError("The reply has no answer. One inside thinking does not count.")
    moves = _json_moves(text, parse) or _stated_moves(text) or [text]
    actions = {_read_move(move, parse) for move in dict.fromkeys(moves)}
    if len(actions) > 1:
        raise FourfoldError("The reply states answers that differ.")
    return actions.pop()


def _without_thinking(reply: str) -> str:
    kept: list[str] = []
    kept_from = 0
    open_name = None
    for tag in _THINKING_TAG.finditer(reply):
        name = tag["name"].lower()
        if open_name is None and not tag["slash"]:
            kept.append(reply[kept_from : tag.start()])
            open_name = name
        elif open_name is None:
            # Many chat templates put the opening tag in the prompt, so all before this was thinking.
            kept.clear()
            kept_from = tag.end()
        elif tag["slash"] and name == open_name:
            open_name = None
            kept_from = tag.end()
    if open_name is not None:
        raise FourfoldError(f"The reply was cut off: its <{open_name}> is not closed. Think more briefly.")
    return "\n".join([*kept, reply[kept_from:]])


def _json_moves(text: str, parse: Callable[[str], int]) -> list[str]:
    """Return every move that a reply of one JSON object states, or nothing if it is not JSON."""
    start = _JSON_START.match(text)
    if not start:
        return []
    source = text[start.end() :].rstrip("`")
    try:
        # Pairs keep a key that is repeated, and numbers stay as they were written.
        pairs = json.loads(source, object_pairs_hook=list, parse_int=str, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        raise FourfoldError("The reply starts as JSON, but is cut off or is not one valid object.") from None
    moves = [value for key, value in pairs if _MOVE_KEY.fullmatch(key)]
    if not moves or not all(isinstance(move, str) for move in moves):
        raise FourfoldError('A reply in JSON needs a "move" that is one move in words.')
    # A move under "corrected_move" is stated too, so it must agree. Prose under "why_this_move" is not.
    others = [value for key, value in pairs if key.lower().endswith(("move", "answer"))]
    return moves + [value for value in others if isinstance(value, str) and _is_move(value, parse)]


def _is_move(text: str, parse: Callable[[str], int]) -> bool:
    try:
        _read_move(text, parse)
    except FourfoldError:
        return False
    return True


def _stated_moves(text: str) -> list[str]:
    """Return the text of every stated answer, of which the last must end the reply."""
    openers = [opener for opener in _OPENER.finditer(text) if not _is_prose(opener)]
    if not openers:
        return []
    ends = [opener.start() for opener in openers[1:]] + [len(text)]
    *earlier, last = [_answer(opener, text[opener.end() : end]) for opener, end in zip(openers, ends, strict=True)]
    if not last.is_closed or not _without_markup(last.move):
        raise FourfoldError("The reply was cut off: its answer is empty, or is not closed.")
    if _without_stop(_without_markup(last.rest)):
        raise FourfoldError(f"The reply goes on after its answer, with {quoted(last.rest.strip())}.")
    return [answer.move for answer in earlier if not _only_introduces(answer)] + [last.move]


def _is_prose(opener: re.Match[str]) -> bool:
    if not opener["label"]:
        return False
    before = opener.string[max(0, opener.start() - 20) : opener.start()]
    return _PROSE_BEFORE.search(before) is not None


def _answer(opener: re.Match[str], following: str) -> StatedAnswer:
    if opener["box"]:
        return _boxed_answer(following)
    if opener["tag"]:
        move, *rest = _CLOSING_TAG.split(following, maxsplit=1)
        return StatedAnswer(move, "".join(rest), is_closed=bool(rest))
    # Emphasis that opens before the label may close after the move, so its asterisks go with the move.
    asterisks = "*" * opener["label"].count("*")
    return _first_line(asterisks + following)


def _boxed_answer(following: str) -> StatedAnswer:
    depth = 1
    for brace in re.finditer("[{}]", following):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return StatedAnswer(following[: brace.start()], following[brace.end() :])
    return StatedAnswer(following, "", is_closed=False)


def _first_line(following: str) -> StatedAnswer:
    """The move after a label is the first line that holds more than markup."""
    for line in re.finditer(".+", following):
        if _without_markup(line[0]):
            return StatedAnswer(line[0], following[line.end() :])
    return StatedAnswer("", "")


def _only_introduces(answer: StatedAnswer) -> bool:
    """Tell whether an answer just leads to the next, as the label does in "Answer: <move>b3</move>"."""
    return _without_markup(answer.move).lower() in ("", "the answer is", "the final answer is")


def _read_move(move: str, parse: Callable[[str], int]) -> int:
    move = move.strip()
    if len(move) > MAX_MOVE_CHARS:
        raise FourfoldError(f"{quoted(move)} is too long to be one move.")
    *dressed, bare = _undressings(move)
    for text in dressed:
        with suppress(FourfoldError):
            return parse(text)
    return parse(bare)


def _undressings(move: str) -> Iterator[str]:
    """Yield the move with less and less dress, since a game's own notation may use the same marks."""
    for text in (move, _without_markdown(move), _without_markup(move)):
        yield text
        yield _I_WILL.sub("", text)
        yield _without_stop(_I_WILL.sub("", text))


def _without_markdown(text: str) -> str:
    return _ITALICS.sub(r" \1 ", _MARKDOWN.sub(" ", text)).strip()


def _without_markup(text: str) -> str:
    """Remove Markdown, LaTeX, quotation marks, and the closing tags of outer answers."""
    text = _without_markdown(_SUBSCRIPT.sub(r"\1", text))
    for marks in (_LATEX, _QUOTE, _CLOSING_TAG):
        text = marks.sub(" ", text)
    return " ".join(text.split())


def _without_stop(text: str) -> str:
    return re.sub(r"[.!]\Z", "", text).strip()
