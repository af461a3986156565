// The module `os`. What tells one machine from another needs the permission for the environment.
const { refusing } = require("#checks");
const native = require("#native");

const SIGNALS =
  "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG " +
  "XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
const signals = Object.fromEntries(SIGNALS.split(" ").map((name, index) => [`SIG${name}`, index + 1]));

const read = (path) => {
  native.system();
  return native.fs.readFileSync(path, "utf8");
};

function userInfo() {
  const { uid, gid } = native.system();
  const entries = read("/etc/passwd").split("\n");
  const [username, , , , , homedir, shell] = entries.map((it) => it.split(":")).find((it) => it[2] === `${uid}`) ?? [];
  return { uid, gid, username, homedir, shell };
}

function cpus() {
  const info = read("/proc/cpuinfo");
  const field = (name) => [...info.matchAll(new RegExp(`^${name}\\s*: (.*)`, "gm"))].map((found) => found[1]);
  const [models, speeds] = [field("model name"), field("cpu MHz")];
  return [...read("/proc/stat").matchAll(/^cpu\d+ (.*)/gm)].map((found, index) => {
    const [user, nice, sys, idle, , irq] = found[1].split(" ").map((ticks) => 10 * ticks);
    return { model: models[index] ?? "unknown", speed: Math.trunc(speeds[index] ?? 0), times: { user, nice, sys, idle, irq } };
  });
}

const { process } = native;
const facts = "hostname release version machine availableParallelism totalmem freemem uptime loadavg".split(" ");

module.exports = {
  ...Object.fromEntries(facts.map((name) => [name, () => native.system()[name]])),
  ...{ EOL: "\n", devNull: "/dev/null", cpus, userInfo },
  ...refusing("os", "networkInterfaces getPriority setPriority"),
  constants: { signals: { ...signals, SIGIOT: signals.SIGABRT, SIGPOLL: signals.SIGIO }, errno: native.errorNumbers() },
  arch: () => process.arch,
  endianness: () => "LE",
  platform: () => process.platform,
  type: () => "Linux",
  homedir: () => process.env.HOME ?? userInfo().homedir,
  tmpdir: () => (process.env.TMPDIR || process.env.TMP || process.env.TEMP || "/tmp").replace(/(?<=.)\/$/, ""),
};
