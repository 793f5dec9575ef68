"""The parser's vocabulary, as patterns: English, standard and spoken Arabic, and a little French.

Arabic is in ordinary spelling here, and `normalize.pattern` folds it as replies are folded.
"""


def any_of(alternatives: str) -> str:
    """A pattern for any of the whole words or phrases given. Spaces part them, and ~ is a space in one."""
    return "(?:" + "|".join(alternatives.split()).replace("~", r"\x20") + r")(?!\w)"


ORDINALS = (
    "first|1st|أولى?",
    "second|2nd|[ثت]انية?",
    "third|3rd|[ثت]ال[ثت]ة?",
    "fourth|4th|رابعة?",
    "fifth|5th|خامسة?",
    "sixth|6th|سادسة?",
    "seventh|7th|سابعة?",
    "eighth|8th|[ثت]امنة?",
    "ninth|9th|تاسعة?",
    "tenth|10th|عاشرة?",
)
LAST = "last|أخيرة?"
LETTER_NAMES = ("ألف", "باء", "جيم", "دال", "هاء")
NUMBER = any_of(
    r"""zero one two three four five six seven eight nine ten once twice half single double triple
    i{1,3} iv vi{0,3} ix صفر واحدة? إ[ثت]ن\w+ \w{2,}تان مرتين [ثت]لا[ثت]\w* أربع\w* خمس\w* ستة? سبع\w*
    [ثت]مان\w* تسع\w* عشر\w*"""
)
OPTION = any_of("option choice alternative letter lettre (?:ال)?(?:خيار|اختيار|بديل|حرف|رمز|فقرة)")
ANSWER = any_of("answer (?:ال)?(?:إجابة|جواب)")
KIND = any_of("(?:city|country|planet|year)(?:~of)? مدينة دولة بلاد نهر جبل بحر كوكب عام سنة")
"""Nouns that may stand before an option's text, as in مدينة الرباط."""

_GOOD = any_of(
    r"""correct right best final closest nearest (?:most|more)~(?!un|in|tempting|common)(?:\w+ly~)?\w+
    appropriate accurate selected chosen
    (?:ال)?(?:صحيح|صائب|نهائي|مناسب|سليم|مختار|مطلوب|أكيد|م[ظضز]بوط)[ةا]?
    (?:ال)?(?:صح|صواب|أصح|أنسب|أفضل|أقرب|أدق|أرجح)"""
)
_SURELY = any_of(
    """clearly definitely certainly obviously probably likely most therefore thus then indeed actually simply
    still again here of~course in~fact I~think I~believe approximately about hence
    بالتأكيد بالطبع طبعا أكيد غالبا حتما إذن إذا هنا بلا~شك على~الأرجح في~رأيي برأيي ديالي بتاعتي تبعي"""
)
ASIDE = rf"(?:,? {_SURELY},?){{0,3}}"
_IS = any_of(
    r"""is (?:would(?:~have~to)?|must|should|will|has~to|seems~to|appears~to)(?:~\w+ly)?~be remains
    becomes est ه[يو][اهي]? اه[يو] هما (?:[سهحب]|رح~|راح~|غادي~)?[يت](?:كون|بقى) بكون h[ei]+y+a h[ou]+w+a"""
)
_ANSWER_NOUN = any_of(
    rf"""answers? ans r[ée]ponse(?:~correcte)? [ae]l~?(?:[ei][gj]aba|[gj]awab)
    (?:{_GOOD}|my)~(?:option|choice|letter|one|response|pick|guess|match|selection|statement)
    (?:ال)?(?:إجابة|جواب) إجابتي جوابي اختياري خياري الحل الصحيح الصح الصواب الأصح
    (?:ال)?(?:خيار|اختيار|بديل|حرف|عبارة)~{_GOOD}"""
)
_ANSWER = rf"{_ANSWER_NOUN}(?: (?:choice|option|letter)\b)?(?: {_GOOD}){{0,2}}"
_ABOUT = (
    rf" {any_of('to for from among that which based given you على عن لهذا للسؤال السؤال من')}[^.:\n]{{0,80}}?"
)
_COLON = r"""["']? ?(?:[-=]>|[:=→⇒←]-?|-(?!\d))"""

STATES = (
    rf"{_ANSWER}(?:(?:{_ABOUT})??(?:{ASIDE}(?: {_IS}|'s){ASIDE}(?: {_IS})?(?:{_COLON}|\.\.\.)?|{_COLON}))"
    rf"|(?<![^\n])(?:choice|option|solution|response|result|correct|الخيار|الاختيار) ?:"
)
"""Cues that say that what follows is the answer."""
CHOOSES = any_of(
    r"""choose pick select go(?:ing)?~(?:with|for) opt~for lean(?:ing)?~towards?
    I(?:'d|~would|~will|'ll)?~(?:say|guess|answer|chose)
    (?:[سهحب]|ها|حا|كن|بن)?[ان]?ختار chang\w+~(?:my~answer|it)~(?:from~\w~)?to
    اخترت أرجح أرشح [أب]ميل~إلى أقول"""
)
NAMES_ANSWER = rf"{_ANSWER}{ASIDE}(?:(?<=ans)\.)?"
"""A cue with no verb or colon, as in الجواب ب. It may also begin a remark about one option."""
CONCLUDES = any_of("so therefore thus hence overall in~conclusion لذا لذلك إذن إذا بالتالي وعليه [يت]بقى")
TAKES_BACK = any_of(
    r"""sorry(?=[,.!]) oops correction(?=:) I~meant scratch~that my~(?:mistake|bad) I~was~wrong
    (?:edit|update|revised|تعديل)(?=:) make~(?:that|it) قصدت خليها
    that(?:(?:'s|~is|~was)~(?:wrong|incorrect|not~(?:right|correct))|~can't~be~right)(?=[,.!])
    no,?~(?:wait|no) عفوا عذرا آسف معذرة تصحيح(?=:) قصدي أخطأت لا,?~(?:لا|استنى|لحظة)"""
)
"""Phrases that withdraw the answer just given."""
CORRECTS = any_of(
    rf"""{TAKES_BACK} wait actually I~mean on~(?:second~thoughts?|reflection) chang\w+~my~answer no(?=[,.!])
    that(?:'s|~is|~was)~(?:wrong|incorrect|a~mistake) أقصد بل لحظة مهلا استنى في~الواقع لا(?=[,.!])"""
)
"""Phrases after which a new answer replaces the one before."""
IMPLIES = any_of(
    rf"""(?:it|that|this|which)(?:'s|~{_IS}) {CONCLUDES} {CORRECTS} but yes
    leav(?:es|ing)(?:~us~with)?(?:~only)?
    (?:I|we)~(?:think|believe)(?:~that)? probably definitely
    إنما إن(?:ها|ه|و) د[يه] أي(?=~الخيار) أعتقد أظن أتوقع [بك]ن?(?:ظن|عتقد) أكيد غالبا طبعا \Aه[يو]"""
)
"""Cues that lead up to the answer without calling it one."""
POINTS = rf"{_IS}{ASIDE}:?|{any_of('correspond(?:s|ing)~(?:to|with) match(?:es|ing) يطابق يوافق')}"
"""Cues that may lead up to anything at all, so what follows must be plainly an option."""
HEDGES = any_of(
    r"""(?:could|might|may|can)(?:~also|~well)?~be (?:or~)?(?:maybe|perhaps|possibly) or
    (?:أو~)?(?:ربما|يمكن|ممكن|قد)(?:~[يت]كون)? أو"""
)
_NOT = any_of("not never cannot neither nor ليست? مش مو ماشي مب")
DENIES = rf"(?:{_NOT}|(?:is|ca)n't)(?: be| ه[يو])?|" + any_of(
    "rather~than instead~of (?:anything|all)~but except rul(?:e|es|ing)~out eliminat(?:e|es|ing) [نا]ستبعد"
)
UNASSERTED = any_of(
    rf"""{_NOT} \w+n't if whether unless suppose assum(?:e|ing) (?<!no~)(?<!a~)doubt thought tempt\w+ avoid
    no~(?:way|chance|reason|evidence) impossible (?:wrong|mistake|incorrect)~to at~first initially originally
    (?:some|many|one|people|you|they|he|she|user|friend|students?)~(?:\w+~)?(?:sa(?:y|id)|think|argue|believe|claim)s?
    (?:some|many|people|others|students)(?:~\w+)?(?=~$)
    (?:wrong|incorrect|false|worst|least~\w+|previous|initial|another|a~common|example|your|their)(?=~?$|~answer)
    (?:second|third|next)(?=[-~](?:best|closest|most|$)) runner-up I~was
    (?:almost|nearly)(?=~$) (?:far|f[au]rthest)~from أبعد أسوأ أضعف [ثت]اني~أ\w+ كدت
    لا(?!~شك) لن لم لو هل إذا~كانت? إن~كانت? ما(?=~$|~\w{{0,2}}(?:ظن|عتقد|توقع)) م[اأ]?\w{{2,6}}(?<=[نده]|و)ش
    [يم]ستحيل الخطأ البعض يظن يعتقد يقول ظننت كنت \w*فترض\w*"""
)
"""Words that, in the clause before a cue, keep the cue from being the model's own word."""
JOINS_CLAUSES = any_of("and that only (?:al)?though mak(?:es|ing) أن لكن")
NEW_CLAUSE = any_of(f"{CONCLUDES}(?!~كان) but then and because since (?-i:The) لكن بل إنما فإن")

_LINK = rf"(?:,? ?[-:=(→]? ?|\. )(?:(?:this|that|it|which) )?(?:{_IS} |are |[وف]ه[يو] |[يت]عتبر )?"
IS_THE_ANSWER = (
    rf"(?:'s |{_LINK})(?:{_SURELY} )?"
    rf"(?:(?:the|my) (?:only )?(?:{_GOOD} )?(?:answer|(?<!the )(?:option|choice|one))"
    rf"|(?:الإجابة|الجواب|الخيار|الاختيار)(?: {_GOOD}|(?=\.|$)))(?!\w)(?! ?:| {_IS})"
)
IS_RIGHT = (
    rf"{_LINK}(?:{_SURELY} )?(?P<also>also |أيضا )?(?:✓|(?P<possible>possible|plausible|محتمل)|"
    + any_of(
        r"""correct right(?!~\w) (?:fits~|the~)?best(?!~\w) best~(?:describ|explain|match|fit)e?s
        الأ(?:قرب|دق|رجح)(?:~للصواب)?(?!~\w)
        (?:(?:the~)?(?:most|more)~(?:suitable|appropriate|accurate)|(?:fits~)?better|applies)(?!~\w)
        (?:(?:the~|a~)?(?:better|best)~(?:fit|choice|option)|makes~(?:more|the~most)~sense)(?!~\w)
        yes(?!~\w) (?:ال)?(?:صحيح(?:ة|ان|تان)?|صح|صواب|أصح|أنسب)"""
    )
    + r")(?! (?:answer|option|choice|only|if)\b)(?P<too> too| as well| أيضا)?"
)
_WRONG = any_of(
    rf"""wrong incorrect false no(?!~\w) (?:an?|the)~(?:wrong|incorrect|distractor) unlikely
    (?<=is~)(?:not|too) (?<=are~)not not~(?:correct|right|true) (?:is|are|does|ca)n't
    does~not cannot (?:can~be~)?(?:ruled~out|eliminated|excluded) (?:ال)?(?:خاطئة?|خطأ|غلط) مستبعدة?
    (?:غير|{_NOT})~(?:ه[يو]~)?(?:{_GOOD}|الإجابة|الجواب) (?<=\w~)ليست?~\w\w+"""
)
IS_WRONG = rf"{_LINK}(?:(?:{_SURELY}|also) )?(?:✗|{_WRONG})"

EXPLAINS = any_of(
    r"""because since as which given based due but so though although however according not rather
    instead over أكثر~من here for~(?:this|the|sure) in~(?:this|my) I~(?:think|believe|guess) car parce
    [لف]أن\w* لا?ن[هو] عشان علشان حيت حيث لاحقاش بسبب إذ فه[يو] وه[يو] وذلك و?ليست? و?مش
    و?مو و?لكن طبعا أكيد بالتأكيد فقط والله يا حسب أي"""
)
"""Words that start the reason for an option, and so show that the option's name has ended."""
STARTS_A_SENTENCE = any_of(
    rf"{EXPLAINS} the a an it its this that these they there he she we in all explanation "
    "if had were when while for with without only otherwise note many some "
    "ه[يو] هذ[اه] السبب الشرح و?لو إذا أما"
)
CONTRASTS = any_of("but however yet nevertheless instead(?!~of|,) لكن\\w{0,3} بس (?:غير|إلا|بيد)~أن\\w{0,2}")
SUPPOSES = any_of(
    r"""if(?!~(?:I|we|you)~(?:had|were)~to|~we~(?!had|were))~[^.]{0,150}?\b(?:would|instead|were|had|asked)
    (?<![^:]~)(?:had|were)~\w+ otherwise,?~[^.,]{0,30}?would at~first initially my~(?:first|initial)~\w+
    لو(?!~(?:سمحت|خيرت)) لولا لكانت? للوهلة لأول~وهلة في~البداية,?~(?:ظن|ت?بد|اعتقد|كن|اختر)\w*"""
)
"""Phrases that make a later answer in their sentence one to another question, or a first impression."""
ONLY_IF = any_of(r"only~(?:if|when) if~[^.,]{0,60}?\b(?:were|had|asked|instead) had~(?:the|it) at~first لو")
DISMISSES = any_of(
    r"""wrong\w* incorrect\w* false mistak\w+ errors? confus\w+ distract\w+ traps? mislead\w+ misconception
    un(?:like|related|likely|affected|changed) irrelevant less least worse worst weak\w* fails? too~\w+ none
    no~\w+ nothing others? ruled eliminated excluded opposite than over against versus vs unsure between
    example format خاطئ\w* خطأ غلط غير(?!~أن) بعيدة? مستبعدة? أقل أكثر~من بخلاف عكس بدلا يخلط\w* فخ باقي
    بقية أخرى بين مثال مثلا بصيغة"""
)
FAVOURS = any_of(
    rf"""(?!more~about){_GOOD} answer better prefer lean\w* inclined winner confident easy سهلة? أعرفه?
    معلوماتي fits works points~to my~\w+ I~(?:think|believe) (?:ال)?(?:إجابة|جواب|مقصود) ب?رأيي أنا~مع
    الأغلب أرى أفضل أدق أصح أنسب [يت]شير~إلى (?:[أب]|كن)(?:ظن|عتقد)"""
)
LINKS = any_of(
    rf"""{_IS} [اإ]نه[وا]? to on with towards? opinion view إلى ب?رأيي بلي أرى الأغلب مع
    هنا و?الأ(?:قرب|صح|نسب|رجح|دق)"""
)
"""Words after which a bare letter is no part of a name."""
RANKS_LOW = any_of("least (?:ال)?أقل")
HAS_A_LETTER = any_of(
    "vitamins? hepatitis type group class point plan figure grade degrees? فيتامين فصيلة النقطة المجموعة"
)
STARTS_A_PLAN = any_of(
    r"""first(?:ly)?, let(?:'s|~us|~me) we to~(?:find|solve|determine|answer|begin) step consider
    (?:start|begin)~(?:by|with) identify recall أولا لنبدأ نبدأ دعنا لنفكر نحدد"""
)
OR = any_of("(?:or|أو|أم|ولا|والا|ou)(?:~(?:maybe|perhaps|possibly|ربما|يمكن))?")
ASKS_FOR_THE_FALSE = any_of(
    r"not except incorrect false least \w+n't ليست? لا عدا باستثناء (?:ال)?(?:خاطئة?|خطأ) غير"
)
