// Drives `perigord dap` with Visual Studio Code's own test client.
// Usage: node debugger.js PERIGORD SCENARIO

const assert = require("node:assert/strict");
const path = require("node:path");
const { DebugClient } = require("../npm/node_modules/@vscode/debugadapter-testsupport");

const [perigord, scenario] = process.argv.slice(2);
const file = (name) => path.join(__dirname, "../programs/tools", name);
const client = new DebugClient(perigord, "dap", "perigord");
client.defaultTimeout = 100_000;
const output = { stdout: "", stderr: "" };
client.on("output", ({ body }) => (output[body.category] += body.output));

const breakAt = (name, ...lines) =>
    client.setBreakpointsRequest({ source: { path: file(name) }, breakpoints: lines.map((line) => ({ line })) });

async function launch(name, settings = {}) {
    await Promise.all([client.waitForEvent("initialized"), client.launch({ program: file(name), ...settings })]);
}

const frames = async () => (await client.stackTraceRequest({ threadId: 1 })).body.stackFrames;
const places = async () => (await frames()).map((frame) => `${frame.source.name}:${frame.line}`);

// Sends a request, and gives the places on the stack when the program has stopped.
async function go(command, reason = "step") {
    const [stop] = await Promise.all([client.waitForEvent("stopped"), client.send(command, { threadId: 1 })]);
    assert.equal(stop.body.reason, reason);
    return places();
}

async function children(variablesReference) {
    const { variables } = (await client.variablesRequest({ variablesReference })).body;
    const entry = async (it) => [it.name, it.variablesReference ? await children(it.variablesReference) : it.value];
    return Object.fromEntries(await Promise.all(variables.map(entry)));
}

async function locals(depth = 0) {
    const { scopes } = (await client.scopesRequest({ frameId: (await frames())[depth].id })).body;
    return children(scopes[0].variablesReference);
}

async function finish() {
    const [exit] = await Promise.all([client.waitForEvent("exited"), client.continueRequest({ threadId: 1 })]);
    return exit.body.exitCode;
}

const evaluate = async (expression) => (await client.evaluateRequest({ expression, frameId: (await frames())[0].id })).body.result;

async function assign(name, value) {
    const { scopes } = (await client.scopesRequest({ frameId: (await frames())[0].id })).body;
    await client.setVariableRequest({ variablesReference: scopes[0].variablesReference, name, value });
}

async function fails(how, line, status) {
    await launch("ending.cpp", { args: [how] });
    assert.deepEqual(await go("configurationDone", "exception"), [`ending.cpp:${line}`]);
    assert.equal(await evaluate("calls"), "42");
    assert.equal(await finish(), status);
}

async function printed(stream, text) {
    while (!output[stream].includes(text)) await client.waitForEvent("output");
}

const scenarios = {
    async stepping() {
        await launch("debugged.simplic", { stopOnEntry: true });
        assert.deepEqual(await go("configurationDone", "entry"), ["debugged.simplic:11"]);
        assert.deepEqual(await go("next"), ["debugged.simplic:12"]);
        assert.deepEqual(await go("next"), ["debugged.simplic:13"]);
        assert.deepEqual(await go("stepIn"), ["debugged.simplic:2", "debugged.simplic:13"]);
        assert.deepEqual(await go("next"), ["debugged.simplic:3", "debugged.simplic:13"]);
        assert.deepEqual(await locals(), { n: "21", doubled: "42" });
        assert.deepEqual(await locals(1), { count: "0", ready: "true" });
        assert.equal((await client.evaluateRequest({ expression: "doubled", frameId: 1 })).body.result, "42");
        await assert.rejects(client.evaluateRequest({ expression: "nothing", frameId: 1 }), /not defined/);
        assert.deepEqual(await go("stepOut"), ["debugged.simplic:13"]);
        assert.deepEqual(await go("next"), ["debugged.simplic:14"]);
        await printed("stdout", "42\n");
    },

    async hot_code() {
        await launch("debugged.simplic", { options: ["--trace-jit"] });
        await client.configurationDoneRequest();
        await printed("stderr", "compiled main");
        await assert.rejects(frames(), /not stopped/);
        await Promise.all([client.waitForEvent("stopped"), breakAt("debugged.simplic", 3)]);
        assert.deepEqual(await places(), ["debugged.simplic:3", "debugged.simplic:15"]);
        const [{ n, doubled }, { count }] = [await locals(), await locals(1)];
        assert.deepEqual([Number(n), Number(doubled)], [count % 1000, (count % 1000) * 2]);
        await breakAt("debugged.simplic");
        await client.continueRequest({ threadId: 1 });
        assert.match((await go("pause", "pause")).at(-1), /debugged.simplic:1[45]/);
    },

    async uncaught_error() {
        await launch("failing.simplic");
        assert.deepEqual(await go("configurationDone", "exception"), ["failing.simplic:2", "failing.simplic:7"]);
        assert.equal((await client.exceptionInfoRequest({ threadId: 1 })).body.description, "division by zero");
        assert.deepEqual([await locals(), await locals(1)], [{ a: "7", b: "0" }, { seven: "7" }]);
        assert.equal(await finish(), 1);
        assert.match(output.stderr, /division by zero/);
    },

    async uncaught_script_error() {
        await launch("failing.js");
        assert.deepEqual(await go("configurationDone", "exception"), ["failing.js:3", "failing.js:7"]);
        assert.deepEqual([(await locals()).item, (await locals(1)).items], ["null", { 0: "null" }]);
        assert.equal(await finish(), 1);
    },

    async across_languages() {
        await launch("mixed.js");
        await breakAt("mixed.js", 6);
        assert.deepEqual(await go("configurationDone", "breakpoint"), ["mixed.js:6", "mixed.js:11"]);
        const { name, sizes } = await locals();
        assert.deepEqual([name, sizes], ['"box"', { 0: "3", 1: "4" }]);

        assert.deepEqual(await go("stepIn"), ["shapes.c:4", "mixed.js:6", "mixed.js:11"]);
        await breakAt("shapes.c", 7);
        await go("continue", "breakpoint");
        await go("continue", "breakpoint");
        assert.deepEqual(await locals(), { width: "3", height: "4", size: { width: "3", height: "4" }, total: "3", row: "1" });
        await breakAt("shapes.c");
        assert.deepEqual(await go("stepOut"), ["mixed.js:6", "mixed.js:11"]);
        assert.deepEqual(await go("next"), ["mixed.js:7", "mixed.js:11"]);

        assert.match((await go("stepIn")).join(), /^scale.swift:[12],mixed.js:7,mixed.js:11$/);
        await breakAt("scale.swift", 4);
        await go("continue", "breakpoint");
        assert.deepEqual(await locals(), { size: "12", factor: "0.5", unit: '"cm"', scaled: "6" });
        assert.equal((await locals(1)).area, "12");
        await breakAt("scale.swift");
        assert.equal(await finish(), 0);
        assert.equal(output.stdout, "box 12 8\n");
    },

    async expressions() {
        await launch("inspected.js", { stdin: file("inspected.js") });
        assert.deepEqual((await go("configurationDone", "breakpoint"))[0], "inspected.js:11");
        const { basket } = await locals();
        assert.deepEqual([basket.trap, Object.keys(basket.items).length], ["<getter>", 3]);
        await go("next");
        assert.equal((await go("stepIn"))[0], "inspected.js:3");
        assert.equal((await locals()).tare, "2");
        const breakpoints = [{ line: 5, condition: "weight > 4 && reads === 0" }];
        await client.setBreakpointsRequest({ source: { path: file("inspected.js") }, breakpoints });
        await go("continue", "breakpoint");
        assert.equal(await evaluate("Math.max(total, tare) * basket.items.size + reads"), "15");
        await assign("total", "total + 95");
        await go("stepOut");
        while ((await places())[0] !== "inspected.js:13") await go("next");
        assert.equal((await go("next"))[0], "inspected.js:14");
        assert.equal(await finish(), 0);
        assert.equal(output.stdout, "105 1 0 true\n");
    },

    null_store: () => fails("null", 15, 1),
    failed_assertion: () => fails("assert", 16, 134),
    uncaught_exception: () => fails("throw", 17, 134),

    async fork_and_atexit() {
        await launch("ending.cpp", { args: ["exit"] });
        await breakAt("ending.cpp", 15);
        await go("configurationDone", "breakpoint");
        assert.equal(await evaluate("calls + 1"), "43");
        await evaluate("calls = 7");
        assert.equal(await finish(), 4);
        assert.equal(output.stdout, "farewell 7\n");
    },

    async bad_requests() {
        await client.initializeRequest();
        await assert.rejects(client.launchRequest({}), /`program`/);
        await assert.rejects(client.launchRequest({ program: "absent.js" }), /absent.js: No such file/);
        await assert.rejects(client.launchRequest({ program: file("mixed.js"), options: ["--fast"] }), /--fast/);
        await assert.rejects(client.launchRequest({ program: file("mixed.js"), args: "one" }), /list of strings/);
        await assert.rejects(client.send("stepBack", {}), /does not support `stepBack`/);
    },
};

client
    .start()
    .then(scenarios[scenario])
    .catch((error) => {
        console.error(error, output);
        process.exitCode = 1;
    })
    .then(() => client.stop())
    .then(() => process.exit());
