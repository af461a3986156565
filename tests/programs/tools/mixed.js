const c = Polyglot.evalFile("llvm", "shapes.c");
const swift = Polyglot.evalFile("llvm", "scale.swift");

function main(name) {
    const sizes = [3, 4];
    const area = c.area(sizes[0], sizes[1]);
    const scaled = swift.scale(area, 0.5);
    console.log(name, area, scaled);
}

main("box");
