"""How the user lays down a rule."""

import re

FILLER = re.compile(
    r"(?i)^(?:(?:no+|nope|oh|ok(?:ay)?|also|and|but|so|again|btw|hey|wait|ugh|yes|yeah|actually"
    r"|please|note|rule(?=:)|wrong(?=[,.!])|important|keep in mind(?: that)?"
    r"|i told you(?: to)?|i said|as i said|remember(?: that| to)?)"
    r"\b[\s,.:!-]*|(?:いや|いいえ|違います|違う|あと|それと|だから)[、。]?)+"
)
# "Can you always ...?" asks for no answer.
POLITE = re.compile(
    r"(?i)^(?:can|could|would) you (?:please )?(?=always |never |.* from now on)(.+)\?$"
)
EVERYWHERE = r"\b(?:in|for|on) this (?:project|repo(?:sitory)?|code ?base)\b"
HERE_WE_DO = re.compile(
    rf"(?i)^{EVERYWHERE},? (?:we|use|do not|don't) "
    rf"|^(?:we use|use|(?:we |i )?(?:don't|do not)) .*{EVERYWHERE}"
    r"|^we (?:only use|use .+, not) |^whenever you [^,]{5,80}, "
)
# These give any statement the weight of a rule.
TO_KEEP = re.compile(
    r"(?i)^(?:please |also,? )?(?:(?:remember|keep in mind)(?: that |[:,] )|rule: )"
)
STANDING = re.compile(
    r"(?i)\b(?:from now on|going forward|as a rule|in (?:the )?future(?:,|(?= please))"
    r"|don'?t ever|do not ever|(?:our|the team's|the house) (?:convention|rule|policy) is)"
    r"|(?:^|[:;] |\b(?:we|you(?: to)?|please|should|must) |^i (?=\w+ want )"
    r"|^(?:in|if|for|when|before|after) [^,]{3,50}, )"
    r"(?:always|never) (?!mind|seems?|saw|got|had|did|was|have|said|\w+[^s]s\b"
    r"|(?!embed\b|seed\b|feed\b|exceed\b|proceed\b)\w+ed\b)"
    r"|^use [^,]{2,40}, never "
    r"|今後は?[、 ]?|これからは|(?:必ず|常に|いつも|絶対に?|決して).{0,240}"
    r"(?:て|で|ください|こと|ように|する|使う|ましょう)[。！!]?$|は禁止"
)
LIKING = re.compile(r"(?i)^(?:i|we) (?:\w+ly )?prefer\b|^prefer\b|が好み|が好きです")
CORRECTS = re.compile(
    r"(?i)^(?:don'?t|do not|stop \w+ing|avoid)\b(?! (?:we|you|worry|know|think|wait)\b)"
    r"|^(?:use|run|put|write|keep|call) .*\b(?:not|instead of|rather than)\b"
    r"|ないで(?:ください)?[。！!]?$|(?:ではなく|じゃなく).{0,240}(?:て|ください)[。！!]?$"
)
# It is a correction only by its opening, so it counts only when it is made again.
OBJECTS = re.compile(
    r"(?i)^(?:no+|nope|wrong|again|i told you(?: to)?|i said)\b"
    r"(?:\W+(?:use|run|put|write) |.* not \w)"
)
GIVES_A_REASON = re.compile(r"(?i)(?: [-—]|,) (?:it|they|that) \w+|\bbecause\b|ので|から、")
REMINDS = re.compile(
    r"(?i)\b(?:don'?t forget|remember to|every (?:time|run)|i told you)\b|^important\b"
    r"|^(?:please )?stop using\b"
)
# These look as if they leaned on the conversation, and do not.
NO_POINTER = re.compile(r"これからは| here(?=, not )")
POINTS_AT = re.compile(
    r"(?i)^(?:\S+ ){1,3}(?:it|this|that|them)\b|\b(?:the one|like it|not this)\b"
)
