// The abstract syntax tree. Every node has the span of its source text.

import type { Source, Span } from "../../support/source.js";

export interface Name extends Span {
  text: string;
}

export type Expr = Span & {
  /** A `//` comment after this operand that would also parse as a divisor. */
  commentAsDivisor?: Expr;
  isParenthesized?: boolean;
} & (
    | { kind: "number"; value: number | bigint }
    | { kind: "string"; value: string }
    | { kind: "name"; text: string }
    | { kind: "list"; items: Expr[] }
    /** `Wide<type>` */
    | { kind: "wide"; type: Expr }
    | { kind: "unary"; operator: string; operand: Expr }
    | { kind: "binary"; operator: string; left: Expr; right: Expr }
    | { kind: "conditional"; condition: Expr; thenValue: Expr; elseValue: Expr }
    | { kind: "as"; value: Expr; type: Expr }
    | { kind: "member"; object: Expr; member: Name }
    | { kind: "call"; callee: Name; arguments: Argument[] }
    | { kind: "subscript"; object: Expr; subscripts: Subscript[] }
  );

export type ExprOfKind<K extends Expr["kind"]> = Extract<Expr, { kind: K }>;

export interface Argument {
  name?: Name;
  value: Expr;
}

export interface Slice extends Span {
  kind: "slice";
  from?: Expr;
  to?: Expr;
  step?: Expr;
}

export type Subscript = Expr | Slice;

export interface TypeExpr extends Span {
  kind: "Tensor" | "Tile" | "scalar";
  element: Expr;
  shape: Expr[];
  space?: "shared" | "register";
}

/** `variable in from..to by tileSizeName = fixedSize` */
export interface LoopClause extends Span {
  variable: Name;
  from?: Expr;
  to: Expr;
  tileSizeName?: Name;
  fixedSize?: Expr;
}

export type Statement = Span &
  (
    | { kind: "const" | "let"; names: Name[]; type?: TypeExpr; value: Expr }
    | { kind: "temp"; name: Name; type: TypeExpr }
    /** `operator` is the `+` of `+=`, and is absent for `=`. */
    | { kind: "assign"; target: Expr; operator?: string; value: Expr }
    | { kind: "expression"; value: Expr }
    | { kind: "for" | "tile_grid"; clauses: LoopClause[]; body: Statement[] }
    | { kind: "if"; condition: Expr; thenBody: Statement[]; elseBody: Statement[] }
    /** `conditionBody` is the statements of `while { statements; condition } { body }`. */
    | { kind: "while"; conditionBody: Statement[]; condition: Expr; body: Statement[] }
    | { kind: "return"; values: Expr[] }
  );

export interface Parameter {
  name: Name;
  mode?: "out" | "inout" | "const";
  type?: TypeExpr;
  defaultValue?: Expr;
}

/** A `kernel` or a `fn`. */
export interface FunctionDeclaration {
  name: Name;
  generics: Name[];
  parameters: Parameter[];
  resultType?: TypeExpr;
  body: Statement[];
}

export interface ConstantDeclaration {
  name: Name;
  type?: TypeExpr;
  value: Expr;
}

export type Directive = Span &
  (
    | { kind: "tile" | "unroll"; name: Name; value: Expr }
    | { kind: "vectorize" | "warps" | "stages"; value: Expr }
    | { kind: "parallel" | "fuse"; isEnabled: boolean }
    | { kind: "order"; names: Name[] }
  );

export interface ScheduleDeclaration {
  kernel: Name;
  target?: Name;
  directives: Directive[];
}

export interface File {
  source: Source;
  kernels: Map<string, FunctionDeclaration>;
  functions: Map<string, FunctionDeclaration>;
  constants: Map<string, ConstantDeclaration>;
  schedules: ScheduleDeclaration[];
}
