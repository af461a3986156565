// Times three runs of a script in one process. Usage: repeat.js PACKAGES SCRIPT
const script = new Function("require", require("fs").readFileSync(process.argv[3], "utf8"));
for (let run = 0; run < 3; run++) {
  const began = performance.now();
  script(require);
  console.log(`iteration ${run} ${performance.now() - began} ms`);
}
