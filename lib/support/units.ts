// Formats byte counts and durations with SI prefixes.

const SIGNIFICANT_DIGITS = 3;
const UNIT_RATIO = 1000;

const roundToSignificant = (value: number): number => Number(value.toPrecision(SIGNIFICANT_DIGITS));

/** Formats `amount`, given in `units[0]`, in the largest of `units` in which it is at least 1. */
function formatAmount(amount: number, units: readonly string[]): string {
  const rounded = roundToSignificant(amount);
  const largestUnit = units.findLastIndex((_, power) => rounded >= UNIT_RATIO ** power);
  const power = Math.max(largestUnit, 0);
  return `${roundToSignificant(rounded / UNIT_RATIO ** power)} ${units[power]}`;
}

export const formatBytes = (bytes: number): string =>
  formatAmount(bytes, ["bytes", "kB", "MB", "GB", "TB"]);

export const formatTime = (ms: number): string => formatAmount(1000 * ms, ["µs", "ms", "s"]);
