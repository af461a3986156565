// The module `readline`: lines from a stream, with no editing of its own.
const { onAbort, refuseOptions, refusing, coded } = require("#checks");
const { nextTick } = require("#native").process;
const EventEmitter = require("events");
const { StringDecoder } = require("string_decoder");

class Interface extends EventEmitter {
  #prompt;
  #answer;
  #stop;
  line = "";
  closed = false;
  terminal = false;

  constructor(first, second) {
    super();
    const options = first?.input ? first : { input: first, output: second };
    refuseOptions(options, "completer");
    this.input = options.input;
    this.output = options.output;
    this.#prompt = options.prompt ?? "> ";
    const decoder = new StringDecoder();
    let endedInReturn = false;
    const listeners = Object.entries({
      data: (chunk) => {
        const text = decoder.write(chunk);
        const lines = text.slice(endedInReturn && text[0] === "\n" ? 1 : 0).split(/\r\n?|\n/);
        endedInReturn = text ? text.endsWith("\r") : endedInReturn;
        lines[0] = this.line + lines[0];
        this.line = lines.pop();
        for (const line of lines) this.#deliver(line);
      },
      end: () => {
        const rest = this.line + decoder.end();
        if (rest) this.emit("line", rest);
        this.close();
      },
      error: (error) => this.emit("error", error),
    });
    for (const [event, listener] of listeners) this.input.on(event, listener);
    this.#stop = () => listeners.map(([event, listener]) => this.input.removeListener(event, listener));
    this.input.resume();
    onAbort(options.signal, () => nextTick(() => this.close()));
  }

  #deliver(line) {
    const answer = this.#answer;
    this.#answer = undefined;
    if (answer) answer(line);
    else this.emit("line", line);
  }

  question(query, ...given) {
    if (this.closed) throw coded("Error", "ERR_USE_AFTER_CLOSE", "readline was closed");
    refuseOptions(given[0], "signal");
    this.#answer = given.at(-1);
    this.input.resume();
    this.output?.write(query);
  }

  setPrompt(prompt) {
    this.#prompt = prompt;
  }

  getPrompt() {
    return this.#prompt;
  }

  prompt() {
    this.input.resume();
    this.output?.write(this.#prompt);
  }

  pause() {
    this.input.pause();
    this.emit("pause");
    return this;
  }

  resume() {
    this.input.resume();
    this.emit("resume");
    return this;
  }

  close() {
    if (this.closed) return;
    this.closed = true;
    this.pause();
    this.#stop();
    this.emit("close");
  }

  [Symbol.asyncIterator]() {
    const events = EventEmitter.on(this, "line", { close: ["close"] });
    return (async function* () {
      for await (const [line] of events) yield line;
    })();
  }
}

class PromisingInterface extends Interface {
  question(query, options) {
    return new Promise((resolve) => super.question(query, options, resolve));
  }
}

/** A function that writes the escape sequence for its arguments, between a stream and a callback. */
const control = (sequence) => (stream, ...given) => {
  const callback = given.find((it) => typeof it === "function");
  return stream?.write(sequence(...given.filter((it) => it !== callback)), callback) ?? true;
};
const step = (count, back, forth) => (count ? `\x1b[${Math.abs(count)}${count < 0 ? back : forth}` : "");

module.exports = {
  Interface,
  createInterface: (...given) => new Interface(...given),
  promises: { Interface: PromisingInterface, createInterface: (...given) => new PromisingInterface(...given) },
  clearLine: control((direction) => `\x1b[${direction < 0 ? 1 : direction > 0 ? 0 : 2}K`),
  clearScreenDown: control(() => "\x1b[0J"),
  cursorTo: control((x, y) => (y === undefined ? `\x1b[${x + 1}G` : `\x1b[${y + 1};${x + 1}H`)),
  moveCursor: control((x, y) => step(x, "D", "C") + step(y, "A", "B")),
  ...refusing("readline", "emitKeypressEvents"),
};
