// Calls a one-line method from a hot loop: Swift's if a bitcode file is given, else JavaScript's.
// Usage: perigord run call.js CALLS ITERATIONS [BITCODE]

function drive(stepper, calls) {
    let state = 0;
    for (let index = 0; index < calls; index++) {
        state = stepper.step(state, index);
    }
    return state;
}

const bitcode = process.argv[4];
const stepper = bitcode
    ? Polyglot.evalFile("llvm", bitcode).Stepper.make()
    : { step: function (state, index) { return (state + index) & 0xFFFFF; } };

let state;
for (let round = 0; round < Number(process.argv[3]); round++) {
    const began = Date.now();
    state = drive(stepper, Number(process.argv[2]));
    console.log("iteration " + round + " " + (Date.now() - began) + " ms");
}
console.log("state " + state);
