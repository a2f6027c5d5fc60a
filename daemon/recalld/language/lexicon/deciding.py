"""How a choice is stated, asked for and explained."""

import re

DECLARES = re.compile(
    r"(?i:^(?:\w+,? )?(?:(?P<outright>(?:we|i)(?:'ve| have)? (?:decided (?:to|on|that|against)"
    r"|settled on|agreed (?:on|to)|chose|went with)|decision:)"
    r"|let'?s (?:(?:not )?use|go with|stick with|switch to|drop(?=.* instead))"
    r"|we(?:'ll| will) (?:use|go with)|(?:we should )?use(?=.* because )"
    r"|(?:we(?:'re| are)|i'm) (?:going with|sticking with"
    r"|(?:switching|moving|migrating)(?: back)? to))(?= (?!(?:it|this|that|them|you)\b)))"
    r"|(?:ことに(?:し|決め)(?:ました|ます|た)|を採用します|で[い行](?:きましょう|きます|こう)|にします)。?$"
)
USER_CHOOSES = re.compile(
    r"(?i)\b(?:let'?s (?:just )?(?:use|keep(?! going| in mind)|go with|switch to|drop|stick"
    r"|not use)|we(?:'ll| will) (?:just )?(?:use|keep|drop|go with)|we(?:'ve| have)? decided"
    r"|i'?d (?:prefer|rather|go with)|from now on)\b|^use(?= .* instead)|にしよう|にしましょう"
    rf"|{DECLARES.pattern}"
)
AGENT_CHOOSES = re.compile(
    r"(?i)\b(?:we|i)(?:'ve| have)? (?:decided|chose|went with|settled on|opted)\b"
    r"|^(?:decision|decided|settled):|\bwe(?:'ll| will) (?:use|go with)\b|ことにしました"
)
AGREES = re.compile(
    r"(?i)(?:\W*(?:ok(?:ay)?|yes|yeah|yep|sure|agreed?|sounds (?:good|great)|go (?:ahead|for it)"
    r"|(?:let'?s )?do (?:it|that)|please|proceed|great|cool|はい|お願いします|それで))+\W*"
)
RECOMMENDS = re.compile(
    r"(?i)\bI(?:'d| would)? (?:recommend|suggest|propose|go with|lean)\b|\brecommendation:|おすすめ"
)
UNSURE = re.compile(r"(?i)[?？]|\b(?:maybe|perhaps|wonder|not sure|if we)\b|:$")
NO_CHOICE = re.compile(
    r"(?:Next|Continue|Proceed|Skip|Other|Done|Ready|There|I|You|Everything|(?:In )?[Bb]oth)\b"
    r"|[a-z]"
)
ASKS_FOR_A_CHOICE = re.compile(
    r"(?i)\bshould\b|^(?:which|how|where)\b.*\b(?:want|like|prefer)\b|どちら|どれ|どこ|どの"
)
POINTS_BACK = re.compile(r" (?:it|this|that|these|those|them|option|#?\d|[A-D])\b| the [(\"]")
# How the agent should go about it is no decision about the work.
ASKS_HOW_TO_PROCEED = re.compile(
    r"(?i)\b(?:I|me|be committed|lint|proceed)\b|\b(?:it|them)\?|^(?:when|how \w+) should"
)
OPTION_NOTE = re.compile(r'(?s) ?\(Recommended\)|" (?:selected preview|user notes):.*')
REASON = re.compile(r"(?i)\b(?:because|since|so that|to avoid|otherwise)\b|ため|ので|から、")
BEATS = re.compile(
    r"(?i)\b(?:instead of|rather than|in favou?r of|over|from \S+ to"
    r"|deliberately|intentionally|on purpose)\b"
    r"|, not\b|ではなく|代わりに|やめ"
)
SETTLES = re.compile(
    r"(?i)^(?:(?:we|i)(?:'ve| have|'re| are)? )?(?:deliberately |intentionally )?(?:chose|picked"
    r"|kept|used|moved|put|avoided|switch(?:ed|ing)|replaced|dropped|went with|did \W?not\W? use)\b"
    r"|^I'll go with |\b(?:deliberately|intentionally) (?:\w+s|does(?:n't| not))\b"
    r"|を採用し|ことにし|にしました"
)
EXPLAINS = re.compile(r", \S+ (?:is|are|was|has|breaks)\b")
# How the work is run, and what is done first, is settled again in every session.
ABOUT_THE_SESSION = re.compile(
    r"\b(?:I|me|you|[Pp]hase|PRs?|[Ff]ix(?:es)?|this|these|now|first|next|plan|scope|commit|push"
    r"|[Rr]ebase|merge|loop|work|changelog|tests?|lint\w*|review\w*|direction|version number)\b"
)
EITHER_OR = re.compile(r"(?i)(?:^|, )should .{1,400} or |か、?それとも")
UNNAMED = re.compile(r"(?:I|We) \w+ the [a-z]+ (?:in|into|to|on|under)\b")
OF_THE_DAY = re.compile(r"\b(?:I|me|you|[Pp]hase|PRs?|this|these|now|the new)\b")
LEAD_IN = re.compile(r"^(?:One (?:thing|note)|Note|Also|Left alone)[\w ,]{0,30}: ")
EMPTY_ANSWER = re.compile(
    r"(?i)(?:in )?(?:both|all|every|either|neither|option|approach|include it)"
    r"|only \w+$"
)
