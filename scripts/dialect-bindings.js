// Generates the TypeScript side of the dialects from their ODS: a type for each enum and attribute,
// and a builder for each op of the tile dialect. With --check, it fails if the files are out of date.

import { DIALECTS, runTableGen, updateGeneratedFile } from "./tablegen.js";

const sources = DIALECTS.map(({ directory }) => `${directory}/${directory}.td`);
const records = JSON.parse(runTableGen("llvm-tblgen", sources, "--dump-json"));

const resolveRecord = (reference) => records[reference.def];
const isInstance = (record, className) => record["!superclasses"].includes(className);
const listRecords = (className) => records["!instanceof"][className].map((name) => records[name]);
const toCamelCase = (name) => name.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());

/** Returns the name and the record of each entry of a DAG such as `(ins Index:$start)`. */
const listEntries = (dag) =>
  dag.args.map(([value, name]) => ({ name, record: value.def ? resolveRecord(value) : value }));

const declareField = ({ name, type, isOptional }) =>
  `${toCamelCase(name)}${isOptional ? "?" : ""}: ${type};`;

const enums = listRecords("TileEnum");
const structAttributes = listRecords("StructAttr");

function declareEnum({ className, summary, enumerants }) {
  const cases = enumerants.map((reference) => `"${resolveRecord(reference).str}"`);
  const sentence = summary[0].toUpperCase() + summary.slice(1);
  return `/** ${sentence}. */\nexport type ${className} = ${cases.join(" | ")};`;
}

/** Returns the TypeScript type of an attribute parameter, and whether its syntax is JSON's. */
function describeParameterType(cppType) {
  const name = cppType.replace(/^std::optional<(.*)>$/, "$1").replace(/.*::/, "");
  if (enums.some(({ className }) => className === name)) return { type: name };
  if (name === "int64_t") return { type: "number" };
  if (name === "bool") return { type: "boolean" };
  if (name === "StringRef") return { type: "string", isJson: true };
  if (name === "ArrayAttr") return { type: "readonly string[]", isJson: true };
  throw new Error(`the attribute parameter type ${cppType} has no TypeScript equivalent`);
}

const listParameters = (attribute) =>
  listEntries(attribute.parameters).map(({ name, record }) => ({
    name,
    isOptional: Boolean(record.defaultValue),
    ...describeParameterType(record.cppType ?? record),
  }));

function declareAttribute(attribute) {
  const fields = listParameters(attribute).map(declareField).join("\n");
  return `/** ${attribute.summary}. */\nexport interface ${attribute.cppClassName} {\n${fields}\n}`;
}

function defineAttributeFormatter(attribute) {
  const { cppClassName, dialect, mnemonic } = attribute;
  const entries = listParameters(attribute).map(({ name, isJson }) => {
    const value = `attribute.${toCamelCase(name)}`;
    return `${name}: ${isJson ? `JSON.stringify(${value})` : value}`;
  });
  return `export const format${cppClassName} = (attribute: types.${cppClassName}): string =>
    formatStructAttr("${resolveRecord(dialect).name}.${mnemonic}", { ${entries.join(", ")} });`;
}

/** Returns the TypeScript type of an op's attribute, and the expression that encodes `value`. */
function describeOpAttribute(record, value) {
  if (isInstance(record, "OptionalAttr"))
    return { ...describeOpAttribute(resolveRecord(record.baseAttr), value), isOptional: true };
  if (isInstance(record, "EnumAttr"))
    return {
      type: `types.${resolveRecord(record.enum).className}`,
      code: `formatEnumAttr("${record.mnemonic}", ${value})`,
    };
  switch (record["!name"]) {
    case "UnitAttr":
      return { type: "boolean", isOptional: true, code: `${value} ? null : undefined` };
    case "I64Attr":
      return { type: "number", code: value };
    case "DenseI64ArrayAttr":
      return { type: "readonly number[]", code: value };
    case "StrAttr":
      return { type: "string", code: `JSON.stringify(${value})` };
    default:
      throw new Error(`the attribute ${record["!name"]} has no TypeScript equivalent`);
  }
}

function describeOperand(op, name, record, value) {
  if (isInstance(record, "Optional"))
    return { type: "ValueId", isOptional: true, code: `${value} ?? []` };
  if (!isInstance(record, "Variadic")) return { type: "ValueId", code: value };
  // A list may be omitted if it anchors an optional group of the op's syntax.
  const isOptional = op.assemblyFormat.includes(`$${name}^`);
  return { type: "readonly ValueId[]", isOptional, code: isOptional ? `${value} ?? []` : value };
}

function defineOpBuilder(op) {
  const [operands, attributes] = [[], []];
  for (const entry of listEntries(op.arguments)) {
    const { name } = entry;
    // `Arg` decorates a constraint with memory effects.
    const record = isInstance(entry.record, "Arg")
      ? resolveRecord(entry.record.constraint)
      : entry.record;
    const value = `op.${toCamelCase(name)}`;
    if (isInstance(record, "Attr"))
      attributes.push({ name, ...describeOpAttribute(record, value) });
    else operands.push({ name, ...describeOperand(op, name, record, value) });
  }
  const regions = listEntries(op.regions).map(({ name, record }) => {
    const isOptional = isInstance(record, "MaxSizedRegion");
    const code = isOptional ? `...(op.${name} ? [op.${name}] : [])` : `op.${name}`;
    return { name, type: "RegionBody", isOptional, code };
  });

  const fields = [...operands, ...attributes, ...regions];
  const hasResult = op.results.args.length > 0;
  const parameters = [
    "builder: OpBuilder",
    hasResult && "resultType: string",
    fields.length > 0 && `op: { ${fields.map(declareField).join(" ")} }`,
  ];
  const state = [
    operands.length > 0 && `operands: [${operands.map(({ code }) => code)}]`,
    hasResult && "resultTypes: [resultType]",
    attributes.length > 0 &&
      `attributes: { ${attributes.map(({ name, code }) => `${name}: ${code}`)} }`,
    regions.length > 0 && `regions: [${regions.map(({ code }) => code)}]`,
  ];
  const call = `builder.createOp("tile.${op.opName}", { ${state.filter(Boolean)} })`;
  return `/** ${op.summary}. */
    export function create${op["!name"]}(${parameters.filter(Boolean)}): ${hasResult ? "ValueId" : "void"} {
      ${hasResult ? `return ${call}[0]` : call};
    }`;
}

const HEADER = "// Generated from tablegen/ by `node scripts/dialect-bindings.js`. Do not edit.";
const tileOps = listRecords("Op").filter((op) => resolveRecord(op.opDialect).name === "tile");

await updateGeneratedFile(
  "lib/ir/dialect-attributes.generated.ts",
  [HEADER, ...enums.map(declareEnum), ...structAttributes.map(declareAttribute)].join("\n\n"),
);
await updateGeneratedFile(
  "lib/codegen/dialect-ops.generated.ts",
  [
    HEADER,
    `import type * as types from "../ir/dialect-attributes.generated.js";
    import type { OpBuilder, RegionBody, ValueId } from "./builder.js";
    import { formatEnumAttr, formatStructAttr } from "./mlir-syntax.js";`,
    ...structAttributes.map(defineAttributeFormatter),
    ...tileOps.map(defineOpBuilder),
  ].join("\n\n"),
);
