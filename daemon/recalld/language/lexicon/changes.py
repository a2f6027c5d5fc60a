"""How a sentence rejects a thing, takes a choice back, or corrects the agent."""

import re

from recalld.language.questions import main_terms

# Rejecting. Each pattern captures the thing that is rejected.

_THING = (
    r"((?:(?! (?:to|with|by|and|but|because|since|so|in favou?r|any ?more|now|entirely"
    r"|altogether|after all)\b|[.:] | - |[,;(—]).){1,60})"
)
_JAPANESE_THING = r"([^、。はをがもでに]{1,30})"
GIVES_UP = [
    re.compile(pattern)
    for pattern in [
        r"\b(?:instead of|rather than|no longer (?:use|using|uses|need|in)|stop(?:ped)? using"
        r"|(?:get|got|getting) rid of|away from|(?:don'?t|not|won't|never) use"
        r"|drop(?:ped|ping)?|replac(?:e|ed|es|ing)|revert(?:ed|ing)?|abandon(?:ed|ing)?"
        rf"|ditch(?:ed|ing)?|scrap(?:ped)?|revers(?:e|ed|es|ing)|remov(?:e|ed|ing)) {_THING}",
        r"\b(?:switch|mov|chang|migrat|bump|rais|lower|renam|increas|reduc)\w* "
        rf"(?:[^,;]{{0,50}}? )??(?:from|out of|off) {_THING}",
        r"(?:^|[,;:.] |\band )((?:[\w-]+ ){1,3})(?:is|are|was|has been|have been) "
        r"(?:now )?(?:removed|dropped|gone|replaced|abandoned|no longer used)\b",
        _JAPANESE_THING
        + "[をは](?:もう|絶対に?)?(?:やめ|取りやめ|中止|廃止|禁止|撤回|撤去|削除|外し|捨て|使わな)",
        _JAPANESE_THING + "を[^。、]{1,30}[にでへ](?:置き換え|差し替え)",
        _JAPANESE_THING + "(?:ではなく|じゃなく|の代わりに)",
        _JAPANESE_THING + "から[^。]{1,30}[にへ](?:変更|変え|切り替え|移行|移し|置き換え|戻)",
    ]
]
# These also describe, as in "the cache is not shared", so they count for less.
DENIES = [
    re.compile(
        r"\b(?:never|do(?:es)?n'?t(?! forget)|can'?t|won'?t|has no|not(?! forget)|stop(?:ped)?"
        rf"|avoid|no longer|(?:chose|prefer|picked) .{{1,40}}? over) {_THING}"
    ),
    re.compile(_JAPANESE_THING + "しないで"),
]
PLACE = re.compile(r" (?:for|in|on|when)\b.*")
CIRCUMSTANCE = re.compile(r" (?:for|in|on|when|before|after|during) ([^,;]*)")
OFFERS_ANOTHER = re.compile(
    r"\b(?:instead|rather than|over|replac\w+|from(?! now on)|off)\b"
    r"|[,;、]|ではなく|じゃなく|代わり|から"
)
VAGUE = frozenset(
    term
    for word in """earlier previous old original decision approach plan choice
    依存 方式 方針 処理 実装 利用 使用 以前 既存 従来""".split()  # noqa: SIM905
    for term in main_terms(word)
)

# Taking back, and how firmly.

CHANGES_COURSE = re.compile(
    r"\b(?:instead(?! of)|changed? (?:my|our) minds?|change of plans?|second thoughts?"
    r"|scratch that|revers(?:e|ed|ing) (?:the|our|that)|(?:go(?:ing)?|went) back to"
    r"|switch(?:ed|ing)? (?:\w+ ){0,4}to|supersedes)\b"
    r"|やっぱり|方針を?変|に変更し|に切り替え|に移行し"
)
AMENDS = re.compile(r"\b(?:superseding|amendment)\b")  # "amended" is mostly said of commits
STANDING = re.compile(r"\b(?:always|never|from now on|going forward)\b|今後|これから|必ず|絶対")
FIRM = re.compile(
    r"\b(?:no longer|any ?more|stop(?:ped)? using|instead|rather than|switch\w*|migrat\w+"
    r"|replac\w+|mov\w+ .{0,200}\b(?:from|off)|drop(?:ped)?|ditch\w*|scrap(?:ped)?|abandon\w*"
    r"|(?:chang|rais|lower|bump|increas|reduc)\w* .{0,200}\bfrom \d.{0,100} to \d\w*"
    r"|g[eo]t rid of|decided|chose)\b|, not\b|やめ|廃止|禁止|ではなく|代わりに"
)
WONDERS = re.compile(
    r"[?？]\W*$|\b(?:could|might|maybe|would|whether|consider\w*|option \w|some ?day)\b|かも|検討"
)
CHANGES_NOTHING = re.compile(
    r"\b(?:if|as (?:we )?(?:decided|agreed)|decided against|no need to)\b"
    r"|^(?:[^\s,]+ ){0,4}(?:keep\w*|kept|stay\w*|still)\b|場合|のまま|ません。?$"
)
REFUSES_A_CHANGE = re.compile(
    r"(?:\bnot|n't|\bnever) (?:\w+ ){0,2}"
    r"(?:switch|mov|chang|migrat|drop|replac|revert|remov|ditch|scrap|abandon)"
)
UNDOES_THE_LAST = re.compile(
    r"(?i)\W*(?:(?:ok|no|please|can you|let's|i|i've)\W+)*"
    r"(?:revert(?:ed)?|undo|undid|roll(?:ed)? back)"
    r"(?:[.!]| and\b| (?:this|that|it|(?:your|the|my) (?:last )?(?:changes?|commit))\b)"
    r"|(?:やっぱり|やはり|今の|さっきの|変更[をは]|、)*(?:元に戻|取り消)し"
)
BACKED_OUT = re.compile(
    r"(?is)\btried (?:it|that|this|the switch)\b.{0,1000}"
    r"\b(?:reverted|backed out|rolled back|undid) (?:it|my|the (?:change|attempt|switch))"
)

# Correcting the agent.

_HESITATION = r"h+m+|ugh|u+h+m*|u+m+|e+h+|e+r+m*|o+h+(?!\ no)|a+h+"
_FILLER = rf"(?:(?:{_HESITATION}|ok(?:ay)?|sorry|please|but|and|well)\W+){{0,3}}"
OPENS_A_CORRECTION = re.compile(
    rf"""\W*{_FILLER}(?:
        (?:no+|nope|nah)(?:\s*[,.!:;–—-]|$|\s+(?:no|don'?t|do|not|i'?m?|we|you|it'?s?|that'?s?
            |this|the|just|use|keep|remove|revert|let'?s|please|wait|sorry|but)\b)
        |(?:wait|stop|hold\ on|hang\ on)(?:\s*[,.!?:;–—-]|$|\s+(?:a\ \w+|no|what|why|\w+ing)\b)
        |(?:wrong|incorrect|undo|not\ (?:that|this|quite|like|what|there|exactly|as|in))\b
        |(?:don'?t|do\ not|never)\ (?!worry|forget|mind|know|think|we\b|you\b|have\b)
        |i\ (?:don'?t|do\ not)\ (?:want|like)\b
        |(?:it(?:'?s|\ is)\ )?still\ (?:not|an\ issue|broken|failing|the\ same|wrong)\b
        |actually,?\ (?:no|don'?t|use|keep|let'?s\ not)\b
    )""",
    re.X,
)
CORRECTS = re.compile(
    r"""\b(?:
        (?:that|this|it)(?:'?s|\ is|\ was)\ (?:just\ |all\ |still\ )?
            (?:wrong|incorrect|not\ (?:right|correct|true|what|how))
        |(?:revert|undo|roll\ back)\ (?:that|this|those|these|it|your|the\ last)\b
        |not\ what\ (?:i|we)\ (?:asked|meant|said|want)
        |i\ (?:already\ |just\ )?(?:told\ you|asked\ you|meant|said)
        |i\ (?:didn'?t|did\ not|never)\ (?:ask|mean|say|want|tell)
        |you(?:'re|\ are|\ were)\ (?:wrong|not\ supposed|overcomplicating|missing)
        |you(?:'ve|\ have)?\ (?:just\ |still\ )?
            (?:forgot|missed|broke|ignored|misunderst|misread
            |should(?:n'?t|\ not)\ have|didn'?t|did\ not)
        |why\ (?:did|are|would|have)(?:n'?t)?\ you\ (?!choose|pick|decide|think)
        |still\ (?:doesn'?t|does\ not|isn'?t|not)\ (?:work|fix|right)
        |(?:that|this|it)\ (?:didn'?t|did\ not)\ (?:work|fix|help)
    )""",
    re.X,
)

# What a sentence is about.

REASON = re.compile(r"\b(?:because|since|so that|(?:and|but) (?:kept|keep|left|leave))\b.*")
AFTERTHOUGHT = re.compile(r" [-—] .*")
# How a rule is worded says nothing of what it is about.
RULE_WORDS = re.compile(
    r"(?i)\b(?:from now on|going forward|always|never|ever|do(?:es)?n'?t|can'?t|won'?t|do|not"
    r"|stop|avoid|instead|rather|prefer|please|let'?s|us(?:e|es|ed|ing)|decided|chose"
    r"|went|go|back|switch\w*|no|longer|anymore|actually|again|because|now"
    r"|we'll|should|must|replace\w*|drop\w*|mov\w+|ditch\w*|scrap|abandon|get rid)\b"
    r"|今後は?|これからは|必ず|常に|絶対に?|使[うわっい用]|ください|やめ|禁止|代わり"
)
_USE = (
    r"((?:(?! (?:to|from|off|with|and|but|instead|rather|anymore|uses?|runs?)\b|[.:,;(—]).){1,60})"
)
_USER_OF_IT = (
    rf"\b(?:switch|mov|migrat)\w* (?:the|our) {_USE} (?:from|off|away from)\b"
    rf"|\b(?:the|our) {_USE} (?:uses?|runs? on)\b"
)
CHOSEN_FOR = re.compile(rf"\bfor {_USE}|{_USER_OF_IT}")
# Where something is given up, "for hot reload" and "for a smaller bundle" are reasons.
GIVEN_UP_FOR = re.compile(rf"\b(?:for|in) (?:the|our) {_USE}|\bfor (\w+ing)\W*$|{_USER_OF_IT}")
# These say when, why or everywhere, and not what for.
NO_USE = re.compile(
    r"\b(?:now|good|moment|time|while|future|end|run|term|everything|all|reasons?|sake|speed"
    r"|simplicity|performance|cost|better|faster|extra|same|next|new|whole"
    r"|app|application|project|repo|service|code|codebase|config|settings|build)\b"
)


def _terms(words: str) -> frozenset[str]:
    return frozenset(term for word in words.split() for term in main_terms(word))


# A project picks one of each group, so picking another takes the first back. Servers run side by
# side, and are rivals only for one role, which the sentence must name.
RIVALS = [
    (_terms(group), _terms(roles))
    for group, roles in [
        ("tabs spaces", ""),
        ("npm pnpm yarn bun", ""),
        ("pip uv poetry conda", ""),
        ("jest vitest mocha", ""),
        ("react vue svelte angular", ""),
        (
            "postgres mysql sqlite mongodb dynamodb redis memcached rabbitmq kafka sqs",
            "queue broker cache database db store sessions キュー キャッシュ",
        ),
    ]
]

# A number with its unit. One without, as in "step 3", names a thing and measures nothing.
AMOUNT = re.compile(r"(?<![\w.])(\d[\d.,]{0,12}) ?(%|[kmg]i?b\b|ms\b|[a-z]{3,12}(?=s\b))s?")
PICKS = re.compile(
    r"\b(?:us(?:e|es|ing)|prefer|chose|picked|switch to|(?:go|going|went|stick|indent) with) (\S+)"
    r"|(?a:\b(\w{1,30})) ?(?:を使|を採用|にし)"
)

REPLACED = re.compile(r"(?i)(?:(?:I|we)(?:'ve| have)? )?(?:switched|migrated|replaced) ")
COMPLAINS = re.compile(r"(?i)\b(?:is|are|was|it's|that's|does|did) ?(?:not|n't)\b(?! using)")
