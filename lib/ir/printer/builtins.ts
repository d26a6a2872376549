// References to built-in functions, types and constants. A parameter hides the built-in of the same
// name from the kernel, but not from top-level declarations, so that built-in is used through one:
//
//   fn builtin_zeros(a, b) { return zeros(a, b) }
//   kernel dequantize(zeros: Tensor<u8, [N]>, ...) { let total = builtin_zeros([N], f32) ... }

import type { DType } from "../dtype.js";
import { createCast, createPrimary, type Expression, type ExpressionType } from "./expression.js";

/** The named arguments of a call. Those that are undefined are omitted. */
export type NamedArguments = Record<string, string | number | undefined>;

function formatCall(callee: string, positional: readonly string[], named: NamedArguments): string {
  const namedTexts = Object.entries(named).flatMap(([name, text]) =>
    text === undefined ? [] : [`${name}: ${text}`],
  );
  return `${callee}(${[...positional, ...namedTexts].join(", ")})`;
}

export class Builtins {
  /** Every built-in and alias that the printed source uses. */
  readonly usedNames = new Set<string>(["None"]);
  /** The top-level declaration of each alias. */
  readonly aliasDeclarations = new Map<string, string>();

  constructor(private readonly hiddenNames: ReadonlySet<string>) {}

  private declareAlias(name: string, formatDeclaration: (alias: string) => string): string {
    let alias = `builtin_${name}`;
    const isTaken = (): boolean =>
      this.hiddenNames.has(alias) ||
      this.aliasDeclarations.getOrInsert(alias, formatDeclaration(alias)) !==
        formatDeclaration(alias);
    while (isTaken()) alias += "_";
    this.usedNames.add(alias);
    return alias;
  }

  /** Returns the name by which the kernel refers to the built-in type or constant `name`. */
  readonly getName = (name: string): string => {
    this.usedNames.add(name);
    if (!this.hiddenNames.has(name)) return name;
    return this.declareAlias(name, (alias) => `const ${alias} = ${name}`);
  };

  printCall(
    name: string,
    type: ExpressionType,
    positional: readonly string[],
    named: NamedArguments = {},
  ): Expression {
    this.usedNames.add(name);
    if (!this.hiddenNames.has(name))
      return createPrimary(formatCall(name, positional, named), type);
    const parameters = positional.map((_, index) => `argument${index}`);
    const keywords = Object.keys(named).filter((keyword) => named[keyword] !== undefined);
    const forwarded = Object.fromEntries(keywords.map((keyword) => [keyword, keyword]));
    const callee = this.declareAlias(name, (alias) => {
      const signature = formatCall(alias, [...parameters, ...keywords], {});
      return `fn ${signature} { return ${formatCall(name, parameters, forwarded)} }`;
    });
    return createPrimary(formatCall(callee, positional, named), type);
  }

  /** Returns `operand` converted to `dtype` with `as`, unless it has that type already. */
  printCast(operand: Expression, dtype: DType): Expression {
    return operand.type === dtype ? operand : createCast(operand, this.getName(dtype), dtype);
  }
}
