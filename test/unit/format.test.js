import { expect, test } from "vitest";
import { formatTensor } from "../../.build/lib/memory/format.js";
import { formatBytes, formatTime } from "../../.build/lib/support/units.js";

test.each([
  [0.000082, "0.082 µs"],
  [0.0715, "71.5 µs"],
  [0.9999, "1 ms"],
  [12.34, "12.3 ms"],
  [2500, "2.5 s"],
])("%d ms is formatted as %s", (ms, expected) => expect(formatTime(ms)).toBe(expected));

test.each([
  [0, "0 bytes"],
  [999, "999 bytes"],
  [999_900, "1 MB"],
  [4.4e12, "4.4 TB"],
])("%d bytes are formatted as %s", (bytes, expected) => expect(formatBytes(bytes)).toBe(expected));

test("a large tensor is printed in full if no axis is long enough to elide", () => {
  const text = formatTensor(Array(7).fill(6), "f32", () => 1);
  expect(text.match(/1\./g)).toHaveLength(6 ** 7);
});
