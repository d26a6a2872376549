// Draws each case's speed beside its best baseline, as bars on a logarithmic axis.

import { formatRatio } from "./report.js";

const [WIDTH, ROW_HEIGHT, BASELINE_X, PIXELS_PER_DOUBLING] = [760, 18, 400, 130];
const getBarEnd = (ratio) => Math.round(BASELINE_X + PIXELS_PER_DOUBLING * Math.log2(ratio));
const formatText = (x, y, anchor, content) =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}">${content}</text>`;

export function drawChart(rows) {
  const height = ROW_HEIGHT * (rows.length + 3);
  const rules = [1, 2, 4].map(
    (ratio) =>
      `<path d="M${getBarEnd(ratio)} ${2 * ROW_HEIGHT}V${height - 4}" stroke="#bbb"/>${formatText(getBarEnd(ratio), 2 * ROW_HEIGHT - 4, "middle", `${ratio}x`)}`,
  );
  const bars = rows.map(({ name, ratio }, index) => {
    const [x, y] = [getBarEnd(ratio), ROW_HEIGHT * (index + 3)];
    const bar = `<path d="M${BASELINE_X} ${y - 4}H${x}" stroke-width="12" stroke="${ratio < 1 ? "#d9730d" : "#2a7fb8"}"/>`;
    return (
      formatText(BASELINE_X - 90, y, "end", name) +
      bar +
      formatText(Math.max(x, BASELINE_X) + 6, y, "start", formatRatio(ratio))
    );
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
${formatText(WIDTH / 2, ROW_HEIGHT - 4, "middle", "The best baseline's time over tilejit's")}
${[...rules, ...bars].join("\n")}
</svg>
`;
}
