// Allocation: builds and walks short-lived binary trees.
function grow(depth) {
  return { left: depth > 0 ? grow(depth - 1) : null, right: depth > 1 ? grow(depth - 2) : null };
}

function size(node) {
  return node === null ? 0 : 1 + size(node.left) + size(node.right);
}

const kept = grow(22);
let total = 0;
for (let round = 0; round < 16000; round++) total += size(grow(10 + (round % 11)));
console.log(total, size(kept));
