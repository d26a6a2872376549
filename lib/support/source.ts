// A kernel's source text, and the diagnostics that refer to locations in it.

import { codeFrameColumns } from "@babel/code-frame";
import { CompileError } from "./errors.js";

/** A range of offsets into the text, from `start` up to but not including `end`. */
export interface Span {
  start: number;
  end: number;
  /** The offset that a diagnostic points to, such as that of the operator of an expression. */
  caret: number;
}

const MAX_SOURCE_BYTES = 1 << 20;
/** The maximum number of characters of a line that a code frame shows. */
const MAX_FRAME_WIDTH = 160;
/** The maximum number of characters in a quotation, including the ellipsis. */
const MAX_QUOTE_LENGTH = 60;
/**
 * The maximum number of characters that a quotation reads. Each operator of a long sum quotes its
 * whole left operand, which would otherwise take quadratic time.
 */
const MAX_QUOTE_SCAN_LENGTH = 256;
const ELLIPSIS = "...";

export class Source {
  /** The text without a byte order mark, and with "\n" as its only line terminator. */
  readonly text: string;
  private readonly lineStarts = [0];

  constructor(
    text: string,
    readonly filename: string,
  ) {
    const byteCount = Buffer.byteLength(text);
    if (byteCount > MAX_SOURCE_BYTES) {
      const message = `${filename}:1:1: the source has ${byteCount} bytes, and the limit is ${MAX_SOURCE_BYTES}`;
      throw new CompileError(message, 1, 1);
    }
    this.text = text.replace(/^\uFEFF/, "").replace(/\r\n?|[\u2028\u2029]/g, "\n");
    for (const { index } of this.text.matchAll(/\n/g)) this.lineStarts.push(index + 1);
  }

  /** Returns the line and the column of the span's caret, both counted from 1. */
  getLocation({ caret }: Span): { line: number; column: number } {
    let [low, high] = [0, this.lineStarts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.lineStarts[middle] <= caret) low = middle;
      else high = middle;
    }
    return { line: low + 1, column: caret - this.lineStarts[low] + 1 };
  }

  /** Returns the text of a span on one line, truncated to `MAX_QUOTE_LENGTH` characters. */
  quote({ start, end }: Span): string {
    const scanEnd = Math.min(end, start + MAX_QUOTE_SCAN_LENGTH);
    const text = this.text.slice(start, scanEnd).replace(/\s+/g, " ");
    if (text.length <= MAX_QUOTE_LENGTH && scanEnd === end) return text;
    return text.slice(0, MAX_QUOTE_LENGTH - ELLIPSIS.length) + ELLIPSIS;
  }

  /** Returns "file:line:column: message", followed by a code frame with `hint` at the caret. */
  formatDiagnostic(span: Span, message: string, hint?: string): string {
    const { line, column } = this.getLocation(span);
    const frameStart = column > MAX_FRAME_WIDTH ? column - MAX_FRAME_WIDTH / 2 : 0;
    const lineText = this.text.slice(this.lineStarts[line - 1], this.lineStarts[line]).trimEnd();
    // Control characters are replaced, because a terminal would interpret them.
    const visibleText = lineText
      .slice(frameStart, frameStart + MAX_FRAME_WIDTH)
      .replace(/(?!\t)\p{Cc}/gu, "\uFFFD");
    const frame = codeFrameColumns(
      "\n".repeat(line - 1) + visibleText,
      { start: { line, column: column - 1 - frameStart } },
      { linesAbove: 0, linesBelow: 0, message: hint },
    );
    return `${this.filename}:${line}:${column}: ${message}\n${frame}`;
  }

  createError(span: Span, message: string, hint?: string): CompileError {
    const { line, column } = this.getLocation(span);
    return new CompileError(this.formatDiagnostic(span, message, hint), line, column);
  }
}
