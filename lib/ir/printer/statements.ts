// Prints statements. Each becomes a list of lines, without the indentation of its own level.

import type {
  Definition,
  Loop,
  Statement,
  TileSizeParameter,
  Value,
  Variable,
} from "../program.js";
import { formatAssignment, printStore } from "./accesses.js";
import type { PrinterContext } from "./context.js";
import { formatString } from "./expression.js";
import { printOperation } from "./operations.js";
import { printPolynomial } from "./polynomials.js";
import { printType } from "./shapes.js";
import { mapRightToLeft, printAssignedValue, printDefaultTyped, printValue } from "./values.js";

export const indentLines = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

export const formatBlock = (header: string, lines: readonly string[]): string[] => [
  `${header} {`,
  ...indentLines(lines),
  "}",
];

/** Prints the pending statements, in order. An inlined definition is part of its user's lines. */
function printPendingStatements(context: PrinterContext): string[][] {
  const statements: string[][] = [];
  while (context.pendingCount > 0) statements.push(printStatement(context, context.popStatement()));
  return statements.reverse();
}

export const printBody = (context: PrinterContext, body: readonly Statement[]): string[] =>
  context.withStatements(body, () => printPendingStatements(context)).flat();

function printDefinition(context: PrinterContext, definition: Definition): string[] {
  const { operation, result } = definition;
  // The conversion of an integer mean to f32 is part of the `mean` before it.
  if (operation.kind === "convert" && context.integerMeans.has(result)) return [];
  context.namedValues.add(result);
  const name = context.getName(result);
  if (operation.kind !== "copy")
    return [`const ${name} = ${printOperation(context, definition).text}`];
  const { text } = printAssignedValue(context, operation.inputs[0], "assignment");
  return [`const ${name}: ${printType(context, "Tile", result)} = ${text}`];
}

/** Returns the input of the copy into the memory space of `variable`, which an assignment implies. */
function popCopy(context: PrinterContext, variable: Variable, value: Value): Value {
  const copy =
    variable.space && value.space === variable.space && context.peekDefinition(value, "copy");
  if (!copy) return value;
  context.popStatement();
  return copy.operation.inputs[0];
}

function printAssignment(
  context: PrinterContext,
  statement: Statement & { kind: "assign" },
): string {
  const { variable } = statement;
  const name = context.getName(variable);
  const isDeclaration = context.variableDeclarations.has(statement);
  const value = popCopy(context, variable, statement.value);
  // A float literal is an f32 by default.
  const isF32Literal = value.constant !== undefined && value.dtype === "f32";
  if (isDeclaration && !variable.space && !isF32Literal)
    return `let ${name} = ${printDefaultTyped(context, value).text}`;
  const expression = printAssignedValue(context, value, "assignment");
  if (!isDeclaration) return formatAssignment(name, expression);
  const type = variable.space ? `: ${printType(context, "Tile", variable)}` : "";
  return `let ${name}${type} = ${expression.text}`;
}

/** Prints the `by` of a loop clause. */
export function printTileSize(context: PrinterContext, tileSize: TileSizeParameter): string {
  const { fixedSize } = tileSize;
  const name = context.getName(tileSize);
  if (!fixedSize) return `by ${name}`;
  context.markConstraintImplied(fixedSize, { min: 1n });
  return `by ${name} = ${printPolynomial(context, fixedSize).text}`;
}

function printLoopClause(context: PrinterContext, loop: Loop): string {
  const bounds = loop.from.isConstant(0) ? [loop.to] : [loop.from, loop.to];
  const range = mapRightToLeft(bounds, (bound) => printPolynomial(context, bound, true).text).join(
    "..",
  );
  const clause = `${context.getName(loop)} in ${range}`;
  return loop.tileSize ? `${clause} ${printTileSize(context, loop.tileSize)}` : clause;
}

function printIf(context: PrinterContext, statement: Statement & { kind: "if" }): string[] {
  const condition = printValue(context, statement.condition).text;
  const thenLines = formatBlock(`if ${condition}`, printBody(context, statement.thenBody));
  const elseStatements = context.withStatements(statement.elseBody, () =>
    printPendingStatements(context),
  );
  if (elseStatements.length === 0) return thenLines;
  const elseLines = elseStatements.flat();
  const isElseIf = elseStatements.length === 1 && statement.elseBody.at(-1)?.kind === "if";
  const continuation = isElseIf
    ? elseLines.with(0, `} else ${elseLines[0]}`)
    : formatBlock("} else", elseLines);
  return [...thenLines.slice(0, -1), ...continuation];
}

function printWhile(context: PrinterContext, statement: Statement & { kind: "while" }): string[] {
  const conditionLines = context.withStatements(statement.conditionBody, () => {
    const { text } = printValue(context, statement.condition);
    return [...printPendingStatements(context).flat(), text];
  });
  const bodyLines = printBody(context, statement.body);
  if (conditionLines.length === 1) return formatBlock(`while ${conditionLines[0]}`, bodyLines);
  return ["while {", ...indentLines(conditionLines), ...formatBlock("}", bodyLines)];
}

/** Returns the tile whose conjunction is `condition`, which `assert` implies, or else `condition`. */
function popConjunction(context: PrinterContext, condition: Value): Value {
  const reduction = context.peekDefinition(condition, "reduce")?.operation;
  if (reduction?.name !== "min") return condition;
  context.popStatement();
  return reduction.inputs[0];
}

function printStatement(context: PrinterContext, statement: Statement): string[] {
  const { builtins } = context;
  switch (statement.kind) {
    case "define":
      return printDefinition(context, statement);
    case "assign":
      return [printAssignment(context, statement)];
    case "store":
      return [printStore(context, statement.access, statement.value)];
    case "if":
      return printIf(context, statement);
    case "while":
      return printWhile(context, statement);
    case "for":
      return formatBlock(
        `for ${printLoopClause(context, statement.loop)}`,
        printBody(context, statement.body),
      );
    case "grid": {
      const clauses = mapRightToLeft(statement.loops, (loop) => printLoopClause(context, loop));
      return formatBlock(`tile_grid ${clauses.join(", ")}`, printBody(context, statement.body));
    }
    case "print": {
      const texts = mapRightToLeft(
        statement.values,
        (value) => printDefaultTyped(context, value).text,
      );
      return [builtins.printCall("print", "bool", [formatString(statement.label), ...texts]).text];
    }
    case "assert": {
      const texts = [
        printValue(context, popConjunction(context, statement.condition)).text,
        formatString(statement.message),
      ];
      return [builtins.printCall("assert", "bool", texts).text];
    }
  }
}
