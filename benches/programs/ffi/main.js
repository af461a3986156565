// Makes one kind of crossing many times.
// Usage: RUNTIME main.js source|header|koffi|addon|bun FOLDER TASK STEPS ITERATIONS

const [binding, folder, task, steps, iterations] = process.argv.slice(2);
const shared = `${folder}/library.so`;

const bindings = {
    source: () => Polyglot.evalFile("llvm", "library.c"),
    header: () => Polyglot.evalFile("llvm", "library.h", { libraries: shared }),
    addon: () => require(`${folder}/addon.node`),
    koffi() {
        const koffi = require("koffi");
        const library = koffi.load(shared);
        koffi.struct("Point", { x: "double", y: "double" });
        koffi.proto("int Step(int)");
        return {
            add: library.func("int add(int, int)"),
            vowels: library.func("int vowels(const char *)"),
            weekday: library.func("const char *weekday(int)"),
            bump: library.func("int bump(uint8_t *, int)"),
            moved: library.func("Point moved(Point, double)"),
            drive: library.func("int drive(Step *, int)"),
        };
    },
    bun() {
        const { dlopen, JSCallback } = require("bun:ffi");
        const { add, vowels, weekday, bump, move, drive } = dlopen(shared, {
            add: { args: ["i32", "i32"], returns: "i32" },
            vowels: { args: ["cstring"], returns: "i32" },
            weekday: { args: ["i32"], returns: "cstring" },
            bump: { args: ["ptr", "i32"], returns: "i32" },
            move: { args: ["ptr", "f64"] },
            drive: { args: ["function", "i32"], returns: "i32" },
        }).symbols;
        const place = new Float64Array(2);
        return {
            add,
            vowels,
            weekday,
            bump,
            moved({ x, y }, by) {
                place[0] = x;
                place[1] = y;
                move(place, by);
                return { x: place[0], y: place[1] };
            },
            drive: (step, count) => drive(new JSCallback(step, { args: ["i32"], returns: "i32" }).ptr, count),
        };
    },
};

const lib = bindings[binding]();
const texts = ["a truffle", "the roots of an old oak", "hazel", "a basket of black ones"];
const manyTexts = Array.from({ length: 4000 }, (_, index) => [texts[index & 3], index].join(" "));

const tasks = {
    scalars(count) {
        let state = 0;
        for (let index = 0; index < count; index++) state = lib.add(state, 3);
        return state;
    },
    "string in"(count) {
        let state = 0;
        for (let index = 0; index < count; index++) state += lib.vowels(texts[index & 3]);
        return state;
    },
    "new string in"(count) {
        let state = 0;
        for (let index = 0; index < count; index++) state += lib.vowels(manyTexts[index % 4000]);
        return state;
    },
    "string out"(count) {
        let state = 0;
        for (let index = 0; index < count; index++) state += lib.weekday(index).length;
        return state;
    },
    buffer(count) {
        const bytes = new Uint8Array(1 << 20);
        let state = 0;
        for (let index = 0; index < count; index++) state = lib.bump(bytes, bytes.length);
        return state;
    },
    struct(count) {
        let state = 0;
        for (let index = 0; index < count; index++) {
            const point = lib.moved({ x: index, y: 0.5 }, 1);
            state += point.x + point.y;
        }
        return state;
    },
    callback: count => lib.drive(state => (state + 3) & 0xFFFFF, count),
};

let state;
for (let round = 0; round < Number(iterations); round++) {
    const began = performance.now();
    state = tasks[task](Number(steps));
    console.log(`iteration ${round} ${performance.now() - began} ms`);
}
console.log(`state ${state}`);
