// Node's modules that are part of another, and those that load but refuse all work.
const { lazily, refusing } = require("#checks");
const native = require("#native");

const requests = "createServer request get Agent Server";

module.exports = lazily(
  {},
  {
    console: () => native.console,
    constants: () => ({ ...require("os").constants.errno, ...require("os").constants.signals, ...native.fs.constants }),
    "fs/promises": () => require("fs").promises,
    "readline/promises": () => require("readline").promises,
    "stream/promises": () => require("stream").promises,
    "timers/promises": () => require("timers").promises,
    child_process: () => refusing("child_process", "exec execFile execFileSync execSync fork spawn spawnSync ChildProcess"),
    http: () => refusing("http", `${requests} IncomingMessage ServerResponse ClientRequest`),
    https: () => refusing("https", requests),
    net: () => refusing("net", "connect createConnection createServer Server Socket"),
    worker_threads: () => ({
      ...{ isMainThread: true, threadId: 0, parentPort: null, workerData: null },
      ...refusing("worker_threads", "Worker MessageChannel"),
    }),
  },
);
