load("check.js")

repeatedly(function () {
    same(lib.widened({ start: 2, end: 5 }).end, 6)
    same([lib.total(new lib.Doubling(), 4), lib.bonus(lib.standard()), lib.standard().score(4)], [20, 5, 8])
    same(lib.total({ score: value => value * value }, 3), 14)
    fails(() => lib.bonus({ score: value => value }), "bonus")
    fails(() => lib.total(7, 1), "expected", "Scorer")

    const speaker = new lib.Speaker()
    same(speaker.say("anyone"), "nobody listens")
    const listener = { name: "Bo", words: [], heard(word, at) { this.words.push(at + word); return word !== "stop" } }
    speaker.listener = listener
    same([speaker.say("one two stop three"), listener.words], ["Bo heard 2", ["0one", "1two", "2stop"]])
    same(speaker.listener === listener, true)
})
