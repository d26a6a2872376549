// Reads and writes NumPy's .npy format, as `numpy.lib.format` specifies it.

import {
  createTypedArray,
  getElementSize,
  type DType,
  dtypeNames,
  dtypes,
  type TypedArray,
} from "../ir/dtype.js";
import { viewAsBytes } from "../memory/allocation.js";
import { computeRowMajorStrides, countElements } from "../memory/layout.js";
import { readFile } from "./files.js";

export interface NpyTensor {
  data: TypedArray;
  shape: number[];
  stride: number[];
  dtype: DType;
}

const MAGIC = "\x93NUMPY";
/** The header's length follows the magic string and a version of two bytes. */
const HEADER_LENGTH_OFFSET = MAGIC.length + 2;
/** That length has 2 bytes in format version 1, and 4 in later versions. */
const V1_HEADER_OFFSET = HEADER_LENGTH_OFFSET + 2;
const V2_HEADER_OFFSET = HEADER_LENGTH_OFFSET + 4;
const DATA_ALIGNMENT_BYTES = 64;
const KIND_LETTERS = { float: "f", signed: "i", unsigned: "u", bool: "b" } as const;

/** NumPy has no bf16, so its bits are written as uint16. */
const getTypeCode = (dtype: DType): string =>
  dtype === "bf16" ? "u2" : `${KIND_LETTERS[dtypes[dtype].kind]}${getElementSize(dtype)}`;

/** `np.save` writes the bfloat16 of ml_dtypes as two raw bytes. */
const findDType = (code: string): DType | undefined =>
  code === "V2" ? "bf16" : dtypeNames.find((name) => name !== "bf16" && getTypeCode(name) === code);

/** Reads the first array of the file, as `np.load` does. */
export function readNpy(path: string): NpyTensor {
  const bytes = readFile(path);
  const reject = (reason: string): never => {
    throw new TypeError(`cannot read ${path}: ${reason}`);
  };
  const magic = bytes.toString("latin1", 0, MAGIC.length);
  if (magic.startsWith("PK")) reject("it is an .npz archive; save each array with np.save");
  if (magic !== MAGIC) reject("it is not an .npy file");
  const headerStart = bytes[MAGIC.length] === 1 ? V1_HEADER_OFFSET : V2_HEADER_OFFSET;
  const dataStart =
    bytes.length < headerStart
      ? Infinity
      : headerStart + bytes.readUIntLE(HEADER_LENGTH_OFFSET, headerStart - HEADER_LENGTH_OFFSET);
  if (dataStart > bytes.length) reject("it is truncated within its header");

  const header = bytes.toString("latin1", headerStart, dataStart).replaceAll('"', "'");
  const matchField = (name: string, pattern: RegExp): string[] =>
    new RegExp(`'${name}'\\s*:\\s*${pattern.source}`).exec(header)?.slice(1) ??
    reject(
      `its header has no valid ${name}${name === "descr" ? ", or its elements are records" : ""}`,
    );
  const [byteOrder, code] = matchField("descr", /'([<>|=]?)(\w+)[^']*'/);
  const [fortranOrder] = matchField("fortran_order", /(True|False)/);
  // Python 2 wrote an L after each dimension.
  const [dimensions] = matchField("shape", /\(((?:\s*\d+L?\s*,)*(?:\s*\d+L?)?)\s*\)/);
  const shape = dimensions.match(/\d+/g)?.map(Number) ?? [];
  const dtype =
    findDType(code) ?? reject(`there is no element type for NumPy's ${byteOrder}${code}`);

  const [length, elementBytes] = [countElements(shape), getElementSize(dtype)];
  const availableCount = Math.floor((bytes.length - dataStart) / elementBytes);
  if (availableCount < length)
    reject(
      `it is truncated: its header specifies ${length} elements, but it has ${availableCount}`,
    );
  // A typed array must be aligned, which the data of a file from another writer may not be.
  const offset = dataStart - (dataStart % elementBytes);
  if (offset < dataStart) bytes.copyWithin(offset, dataStart);
  if (byteOrder === ">" && elementBytes > 1)
    bytes.subarray(offset, offset + length * elementBytes)[`swap${dtypes[dtype].bits as 16}`]();
  return {
    data: createTypedArray(dtype, bytes.buffer, offset, length),
    shape,
    dtype,
    stride:
      fortranOrder === "True"
        ? computeRowMajorStrides(shape.toReversed()).reverse()
        : computeRowMajorStrides(shape),
  };
}

/** Returns the contents of a file in format version 1. `data` must be contiguous and row-major. */
export function encodeNpy(data: TypedArray, shape: number[], dtype: DType): Buffer {
  const descr = `${getElementSize(dtype) === 1 ? "|" : "<"}${getTypeCode(dtype)}`;
  const tuple = `(${shape.join(", ")}${shape.length === 1 ? "," : ""})`;
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': ${tuple}, }`;
  const dataStart =
    Math.ceil((V1_HEADER_OFFSET + fields.length + 1) / DATA_ALIGNMENT_BYTES) * DATA_ALIGNMENT_BYTES;
  const header = Buffer.from(`${`${MAGIC}\x01\0\0\0${fields}`.padEnd(dataStart - 1)}\n`, "latin1");
  header.writeUInt16LE(dataStart - V1_HEADER_OFFSET, HEADER_LENGTH_OFFSET);
  return Buffer.concat([header, viewAsBytes(data)]);
}
