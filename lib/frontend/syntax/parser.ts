// Parses a source file into its top-level declarations.

import { type CompileError, suggestClosestMatch } from "../../support/errors.js";
import type { Source } from "../../support/source.js";
import type { ConstantDeclaration, File, FunctionDeclaration, Name, Parameter } from "./ast.js";
import { Cursor, DECLARATION_KEYWORDS } from "./cursor.js";
import { parseExpression, parseType } from "./expressions.js";
import { tokenizeSource } from "./lexer.js";
import { parseSchedule } from "./schedules.js";
import {
  expectStatementEnd,
  KEYWORD_SUGGESTIONS,
  parseBlock,
  parseStatement,
} from "./statements.js";

const PARAMETER_MODES = ["out", "inout", "const"] as const;

/** Throws the first syntax error, unless `errors` is present to collect those after the lexer's. */
export function parseFile(source: Source, errors?: CompileError[]): File {
  const cursor = new Cursor(source, tokenizeSource(source), errors);
  const file: File = {
    source,
    kernels: new Map(),
    functions: new Map(),
    constants: new Map(),
    schedules: [],
  };
  const addDeclaration = <T extends { name: Name }>(
    declarations: Map<string, T>,
    declaration: T,
  ): void => {
    const { name } = declaration;
    const previousName = declarations.get(name.text)?.name;
    if (previousName)
      throw source.createError(
        name,
        `${name.text} is already declared, on line ${source.getLocation(previousName).line}`,
        "rename one of them",
      );
    declarations.set(name.text, declaration);
  };
  const parseDeclaration = (): void => {
    if (cursor.acceptToken("kernel")) {
      addDeclaration(file.kernels, parseFunction(cursor, "kernel"));
    } else if (cursor.acceptToken("fn")) {
      addDeclaration(file.functions, parseFunction(cursor, "fn"));
    } else if (cursor.acceptToken("schedule")) {
      file.schedules.push(parseSchedule(cursor));
    } else if (cursor.acceptToken("const")) {
      addDeclaration(file.constants, parseConstant(cursor));
      expectStatementEnd(cursor);
    } else if (!cursor.acceptToken(";")) {
      const { text } = cursor.next;
      throw cursor.createUnexpectedTokenError(
        "kernel, fn, const or schedule",
        KEYWORD_SUGGESTIONS.get(text) ?? suggestClosestMatch(text, DECLARATION_KEYWORDS),
      );
    }
  };
  while (cursor.next.kind !== "end") cursor.parseWithRecovery(parseDeclaration);
  return file;
}

function parseConstant(cursor: Cursor): ConstantDeclaration {
  const name = cursor.expectName("a name");
  const type = cursor.acceptToken(":") ? parseType(cursor) : undefined;
  cursor.expectToken("=");
  return { name, type, value: parseExpression(cursor) };
}

function parseFunction(cursor: Cursor, kind: "kernel" | "fn"): FunctionDeclaration {
  const name = cursor.expectName(`the ${kind}'s name`);
  const generics: Name[] = [];
  if (cursor.acceptToken("<")) {
    do generics.push(cursor.expectName("a type's name"));
    while (cursor.acceptToken(",") && !cursor.isAtToken(">"));
    cursor.expectClosingAngle();
  }
  cursor.expectToken("(");
  const parameters = cursor.parseBracketedList(")", () => parseParameter(cursor));
  if (kind === "kernel" && cursor.isAtToken("->", ":"))
    throw cursor.createUnexpectedTokenError(
      "`{`",
      "a kernel returns its results through out parameters",
    );
  const hasResultType = cursor.acceptToken("->") || cursor.acceptToken(":");
  const resultType = hasResultType ? parseType(cursor) : undefined;
  return { name, generics, parameters, resultType, body: parseBlock(cursor, parseStatement) };
}

function parseParameter(cursor: Cursor): Parameter {
  const hasMode = cursor.afterNext.kind === "name";
  const mode = hasMode ? PARAMETER_MODES.find((keyword) => cursor.acceptToken(keyword)) : undefined;
  if (hasMode && !mode)
    throw cursor.createUnexpectedTokenError(
      "out, inout, const or a parameter",
      suggestClosestMatch(cursor.next.text, PARAMETER_MODES),
    );
  const name = cursor.expectName("a parameter");
  const type = cursor.acceptToken(":") ? parseType(cursor) : undefined;
  const defaultValue = cursor.acceptToken("=") ? parseExpression(cursor) : undefined;
  return { name, mode, type, defaultValue };
}
