// Reads a field, calls a virtual method or is called back, across the boundary or within a language.
// Usage: perigord run crossing.js LIBRARY field|method|callback across|within STEPS ITERATIONS

const [library, task, side, steps, iterations] = process.argv.slice(2);
const lib = Polyglot.evalFile("llvm", library);

class Stepper {
    stride = 3;
    step(state) { return (state + 3) & 0xFFFFF; }
}

const tasks = {
    field(stepper, count) {
        let state = 0;
        for (let index = 0; index < count; index++) state = (state + stepper.stride) & 0xFFFFF;
        return state;
    },
    method(stepper, count) {
        let state = 0;
        for (let index = 0; index < count; index++) state = stepper.step(state);
        return state;
    },
    callback: (step, count) => lib.drive(step, count),
};

const across = task === "callback" ? state => (state + 3) & 0xFFFFF : new lib.Stepper();
const within = task === "callback" ? lib.ownStep() : new Stepper();
let state;
for (let round = 0; round < Number(iterations); round++) {
    const began = performance.now();
    state = tasks[task](side === "across" ? across : within, Number(steps));
    console.log(`iteration ${round} ${performance.now() - began} ms`);
}
console.log(`state ${state}`);
