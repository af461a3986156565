// `finished` and `pipeline`, which also take the streams of other libraries.
const { callable, coded, onAbort, wrongType } = require("#checks");
const { nextTick } = require("#native").process;

const isStream = (it) => typeof it?.on === "function" && (typeof it.pipe === "function" || typeof it.write === "function");
const reads = (it) => typeof it.pipe === "function" && (Boolean(it._readableState) || !it._writableState);
const writes = (it) => typeof it.write === "function" && (Boolean(it._writableState) || !it._readableState);

function finished(stream, ...given) {
  const [options, callback] = given.length > 1 ? [given[0] ?? {}, given[1]] : [{}, given[0]];
  callable(callback, "callback");
  if (!isStream(stream)) wrongType("stream", "an instance of ReadableStream, WritableStream, or Stream", stream);
  const [reader, writer] = [stream._readableState, stream._writableState];
  const [awaitsEnd, awaitsFinish] = [options.readable ?? reads(stream), options.writable ?? writes(stream)];
  let hasEnded = !awaitsEnd || Boolean(reader?.endEmitted);
  let hasFinished = !awaitsFinish || Boolean(writer?.finished);
  const state = writer ?? reader;
  const willClose = state?.autoDestroy && state.emitClose && awaitsEnd === reads(stream) && awaitsFinish === writes(stream);
  let isOver = false;
  const conclude = (error) => {
    if (isOver) return;
    isOver = true;
    cancelAbort?.();
    if (error) callback.call(stream, error);
    else callback.call(stream);
  };
  const check = () => hasEnded && hasFinished && (!willClose || stream.destroyed) && conclude();
  const listeners = {
    end() {
      hasEnded = true;
      check();
    },
    finish() {
      hasFinished = true;
      check();
    },
    close() {
      const isComplete = (hasEnded || (reader?.ended && !reader.length)) && (hasFinished || (writer?.ended && !writer.length));
      const premature = isComplete ? undefined : coded("Error", "ERR_STREAM_PREMATURE_CLOSE", "Premature close");
      conclude(writer?.errored || reader?.errored || premature);
    },
    ...(options.error === false ? {} : { error: conclude }),
  };
  let cancelAbort;
  cancelAbort = onAbort(options.signal, (error) => nextTick(conclude, error));
  for (const [event, listener] of Object.entries(listeners)) stream.on(event, listener);
  if (state?.closed || (!willClose && state?.errorEmitted)) nextTick(listeners.close);
  else if (!willClose && hasEnded && hasFinished) nextTick(conclude);
  return () => {
    isOver = true;
    for (const [event, listener] of Object.entries(listeners)) stream.removeListener(event, listener);
  };
}

/** Stages are streams, iterables, or functions from an iterable to another or to a promise. */
function run(given, callback, options) {
  const stages = given.length === 1 && Array.isArray(given[0]) ? given[0] : given;
  if (stages.length < 2) throw coded("TypeError", "ERR_MISSING_ARGS", 'The "streams" argument must be specified');
  const { Readable, PassThrough } = require("stream");
  const controller = new (require("#web/events").AbortController)();
  const streams = [];
  let [open, failure, value] = [0, undefined, undefined];
  const abort = (error) => {
    if (!failure || failure.code === "ERR_STREAM_PREMATURE_CLOSE") failure = error;
    for (const stream of streams.splice(0)) if (!stream._isStdio) stream.destroy?.(failure);
    controller.abort();
  };
  const end = (error) => {
    if (error) abort(error);
    if (--open > 0) return;
    cancelAbort();
    nextTick(callback, failure, value);
  };
  let previous, result;
  for (const [index, stage] of stages.entries()) {
    const isLast = index === stages.length - 1;
    const leading = index === 0 ? [] : [previous];
    const made = typeof stage === "function" ? stage(...leading, { signal: controller.signal }) : stage;
    open++;
    if (isLast && typeof made?.then === "function") {
      const source = previous;
      made.then((outcome) => {
        value = outcome;
        source.resume?.();
        end();
      }, end);
      result = new PassThrough({ objectMode: true });
      continue;
    }
    result = isStream(made) ? made : Readable.from(made);
    const isFed = index > 0 && result === stage;
    const staysOpen = isLast && isFed && (options?.end === false || result._isStdio);
    if (isFed) previous.pipe(result, { end: !staysOpen });
    else if (isLast) result.resume();
    streams.push(result);
    if (staysOpen) finished(previous, { writable: false }, end);
    else finished(result, { readable: !isLast || !isFed, writable: isFed }, end);
    result.on("error", () => {});
    previous = result;
  }
  const cancelAbort = onAbort(options?.signal, abort);
  return result;
}

const promises = {
  finished: (stream, options) =>
    new Promise((resolve, reject) => finished(stream, options, (error) => (error ? reject(error) : resolve()))),
  pipeline: (...stages) =>
    new Promise((resolve, reject) => {
      const last = stages.at(-1);
      const isOptions = typeof last === "object" && !isStream(last) && !last[Symbol.iterator] && !last[Symbol.asyncIterator];
      const options = isOptions ? stages.pop() : undefined;
      run(stages, (error, value) => (error ? reject(error) : resolve(value)), options);
    }),
};

const pipeline = (...given) => run(given.slice(0, -1), callable(given.at(-1), "streams[stream.length - 1]"));

const PROMISIFY = Symbol.for("nodejs.util.promisify.custom");
pipeline[PROMISIFY] = promises.pipeline;
finished[PROMISIFY] = promises.finished;

module.exports = { finished, pipeline, promises };
