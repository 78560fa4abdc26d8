"""The examples of the Classify tab. A language model wrote them, and none is in the sample."""

# Each with the dialect that it was written in. The box starts with the first.
EXAMPLES = {
    "KW": "شلونكم؟ الجو اليوم وايد حلو، ودي أروح البحر باجر",
    "EG": "إنت عامل إيه النهارده؟ أنا مش قادر أصحى بدري خالص",
    "MA": "واش كاين شي حد عارف فين نلقى شي قهوة مزيانة دابا",
    "LB": "شو هالعجقة هيدي، صرلي ساعة ناطر وما وصلت عالشغل",
    "IQ": "شكو ماكو؟ هواية مشتاقلكم بس هسه كلش مشغول",
    "MSA": "أعلنت الوزارة أن الدراسة ستُستأنف في مطلع الأسبوع المقبل",
}

# Jordanian tweets that say more together than any does alone.
FROM_ONE_SOURCE = (
    "والله الدوام اليوم كان طويل كثير",
    "بدي أروح عالسوق هسا، حدا بده إشي؟",
    "ليش الأزمة هيك من الصبح",
    "يا زلمة الجو برد ومش قادر أطلع من الدار",
)
