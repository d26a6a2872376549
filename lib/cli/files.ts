// Reads and writes the files that are named on the command line.

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";

/** Node limits a single read or write to less than 2 GiB. */
const CHUNK_BYTES = 1 << 30;

/** Returns the status of `path`, if it exists. Node's own error for a directory omits the path. */
function statFile(path: string): fs.Stats | undefined {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) throw new TypeError(`${path} is a directory, not a file`);
  return stats;
}

function withOpenFile<T>(path: string, flags: string, operation: (descriptor: number) => T): T {
  const descriptor = fs.openSync(path, flags);
  try {
    return operation(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Returns the contents at offset 0 of an unpooled ArrayBuffer. The file may exceed 2 GiB. */
export function readFile(path: string): Buffer {
  const size = statFile(path)?.size;
  // A pipe has no size.
  if (!size) return Buffer.from(new Uint8Array(fs.readFileSync(path)).buffer);
  const contents = Buffer.allocUnsafeSlow(size);
  return withOpenFile(path, "r", (descriptor) => {
    let offset = 0;
    while (offset < size) {
      const length = Math.min(size - offset, CHUNK_BYTES);
      const bytesRead = fs.readSync(descriptor, contents, offset, length, null);
      if (bytesRead === 0) break;
      offset += bytesRead;
    }
    return contents.subarray(0, offset);
  });
}

function writeContents(descriptor: number, contents: Buffer | string): void {
  const bytes = typeof contents === "string" ? Buffer.from(contents) : contents;
  for (let offset = 0; offset < bytes.length; offset += CHUNK_BYTES)
    fs.writeFileSync(descriptor, bytes.subarray(offset, offset + CHUNK_BYTES));
}

/** Returns the absolute path that a write to `path` modifies, even through a dangling link. */
export function resolveOutputPath(path: string): string {
  const stats = statFile(path);
  if (stats) return stats.isFile() ? fs.realpathSync.native(path) : path;
  const directory = fs.existsSync(dirname(path))
    ? fs.realpathSync.native(dirname(path))
    : resolveOutputPath(dirname(path));
  if (!fs.lstatSync(path, { throwIfNoEntry: false })) return join(directory, basename(path));
  const target = fs.readlinkSync(path);
  return resolveOutputPath(isAbsolute(target) ? target : `${directory}/${target}`);
}

/** Gives the open file the owner and mode in `stats`, and returns false if that is not permitted. */
function copyPermissions(descriptor: number, { uid, gid, mode }: fs.Stats): boolean {
  try {
    fs.fchownSync(descriptor, uid, gid);
  } catch {
    return false;
  }
  fs.fchmodSync(descriptor, mode & 0o7777);
  return true;
}

/**
 * Writes every file through any symbolic links, and keeps the owner and mode of one that exists.
 * Regular files are replaced atomically, and none is unless all could be written. A rename would
 * destroy a FIFO, a device, a hard link or another user's ownership, so those are written in place.
 */
export function writeFiles(
  files: readonly (readonly [path: string, contents: Buffer | string])[],
): void {
  const renames = new Map<string, string>();
  const temporaryPaths: string[] = [];
  /** Returns false if `path` cannot be replaced by a rename. */
  const tryWriteTemporary = (path: string, contents: Buffer | string): boolean => {
    const stats = statFile(path);
    if (stats) fs.accessSync(path, fs.constants.W_OK);
    if (stats && (!stats.isFile() || stats.nlink > 1)) return false;
    const destination = resolveOutputPath(path);
    const temporaryPath = join(dirname(destination), `.tilejit-${randomUUID()}`);
    fs.mkdirSync(dirname(destination), { recursive: true });
    const descriptor = fs.openSync(temporaryPath, "wx", stats ? 0o600 : 0o666);
    temporaryPaths.push(temporaryPath);
    try {
      if (stats && !copyPermissions(descriptor, stats)) return false;
      writeContents(descriptor, contents);
    } finally {
      fs.closeSync(descriptor);
    }
    renames.set(temporaryPath, destination);
    return true;
  };
  try {
    const inPlaceFiles = files.filter(([path, contents]) => !tryWriteTemporary(path, contents));
    for (const [path, contents] of inPlaceFiles)
      withOpenFile(path, "w", (descriptor) => writeContents(descriptor, contents));
    for (const [temporaryPath, destination] of renames) fs.renameSync(temporaryPath, destination);
  } finally {
    for (const path of temporaryPaths) fs.rmSync(path, { force: true });
  }
}
