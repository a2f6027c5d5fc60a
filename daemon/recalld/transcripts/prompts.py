"""What a prompt may hold besides typed words: a paste between code fences, or a plan."""

import re

CARRIED_PLAN = "Implement the following plan:"  # opens a prompt that hands one to a new session
CODE = "[code]"  # stands for a fenced block

_FENCE = re.compile(r"[ \t]*+(`{3,}+(?=[^`]*$)|~{3,}+|\"{3}|'{3})(.*)")
_FROM_A_HOOK = re.compile("<(hook_context|recalled-context)>")
_HEADING_WITHIN = 500
_HEADING = re.compile(r"^# +(?:(?:Implementation )?Plan ?[:—–-] *)?(.+?)(?: Plan)?$", re.M)


def attachment_kind(media_type: str) -> str:
    return "image" if media_type.startswith("image") else "document"


def plan_title(plan: str) -> str:
    """Return the first heading without the word "Plan"; empty if there is none."""
    heading = _HEADING.search(plan[:_HEADING_WITHIN])
    return heading[1].strip() if heading else ""


def without_tagged(opening: re.Pattern[str], text: str) -> str:
    """Drop each closed block whose tag `opening` finds. Its first group is the tag's name."""
    kept = []
    position = search_from = 0
    unclosed = set()
    while match := opening.search(text, search_from):
        closing = f"</{match[1]}>"
        end = -1 if closing in unclosed else text.find(closing, match.end())
        if end < 0:
            unclosed.add(closing)
            search_from = match.end()
        else:
            kept.append(text[position : match.start()])
            position = search_from = end + len(closing)
    return "".join([*kept, text[position:]]).strip()


def without_hook_context(text: str) -> str:
    """Some agents record what a hook added as part of a prompt or of a tool's output."""
    return without_tagged(_FROM_A_HOOK, text) if _FROM_A_HOOK.search(text) else text


def fenced(text: str) -> str:
    """No line of the text can close the fence, even once hidden characters are dropped from it."""
    fence = "`" * max(3, 1 + max(line.count("`") for line in text.split("\n")))
    text = text.strip("\n")
    return f"\n{fence}\n{text}\n{fence}\n" if text.strip() else ""


def without_fences(text: str, with_code: bool = False) -> str:
    """Put a mark in place of each fenced block, or with `with_code` drop only the fences."""
    kept, opening = [], ""
    for line in text.split("\n"):
        fence = _FENCE.match(line)
        if fence and not opening and fence[1] not in fence[2]:
            opening = fence[1]
            kept += [] if with_code else [CODE]
        elif fence and opening and fence[1].startswith(opening) and not fence[2].strip():
            opening = ""
        elif with_code or not opening:
            kept.append(line)
    return "\n".join(kept)
