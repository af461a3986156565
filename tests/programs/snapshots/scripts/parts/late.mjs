export * from "./counter.mjs";
for (let n = 0; n < 5; n++) console.log("late", n);
