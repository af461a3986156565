const kept = [];
const keep = (value) => (kept.push(value), value);
const x = (share, piece = "x") => piece.repeat((share * L) / piece.length);
const fill = (share, value) => Array(Math.floor((share * L) / 8)).fill(value);
function rope(share) {
  let text = "x".repeat(32);
  while (2 * text.length <= share * L) text += text;
  return text;
}
