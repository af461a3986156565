globalThis.reads = 0;
function weigh(basket, tare) {
    let total = -tare;
    for (const [, weight] of basket.items) {
        total += weight;
    }
    return total;
}
async function main() {
    const basket = { items: new Map([["cep", 3], ["morel", 4], ["truffle", 5]]), get trap() { return ++reads; } };
    debugger;
    const total = weigh(basket, 2);
    const late = await new Promise((resolve) => setTimeout(function other() { resolve(1); }));
    console.log(total, late, reads, require("fs").readFileSync(0, "utf8").length > 0);
}
main();
