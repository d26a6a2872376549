// Formatting that the benchmarks share.

export const computeGeometricMean = (values) =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

export const formatRatio = (ratio) => (ratio ? `${ratio.toFixed(2)}x` : "");

export const formatMicroseconds = (ms) =>
  ms ? Number((ms * 1000).toPrecision(3)).toLocaleString("en-US") : "";

/** Returns a function that prints one row of a Markdown table whose first column is `width` wide. */
export function createTablePrinter(headings, width = 40) {
  const widths = headings.map((heading, column) => (column ? Math.max(heading.length, 8) : width));
  const printRow = (columns) =>
    console.log(
      `| ${columns.map((text, column) => (column ? text.padStart(widths[column]) : text.padEnd(width))).join(" | ")} |`,
    );
  console.log();
  printRow(headings);
  printRow(widths.map((length, column) => "-".repeat(length - 1) + (column ? ":" : "-")));
  return printRow;
}
