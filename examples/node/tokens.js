// Sizes in tokens, as answer.proto defines them.

// JavaScript cannot look up East_Asian_Width, so this covers its large blocks, and emoji other than flags.
const WIDE =
  /(?!\p{Regional_Indicator})[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\u303e\u3041-\u4dbf\u4e00-\ua4cf\ua960-\ua97c\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{1f200}-\u{1f265}\u{20000}-\u{3fffd}]/u;

export function countTokens(text) {
  let tokens = 0;
  for (const codePoint of text) tokens += WIDE.test(codePoint) ? 0.75 : 0.25;
  return tokens;
}
