// The disk cache of compiled code. Any I/O error or corrupt entry is treated as a cache miss.
//
// An entry is the file `xx/xxyy...bin`, named by the SHA-256 of the build ID and the key. It contains
// a checksum of its name and its code, followed by the code. Each of the 256 shard directories has its
// own size limit, so that eviction never scans the whole cache.

import { createHash, randomUUID } from "node:crypto";
import {
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { addonPath } from "../native/addon.js";
import { packageRoot } from "../support/package.js";
import type { Options } from "./options.js";

/** This limits the whole cache to 128 MiB. */
const MAX_SHARD_BYTES = 512 << 10;
const CHECKSUM_BYTES = 32;
/** The linker stores the addon's build ID, a hash of its contents, within this prefix of the file. */
const ADDON_HEADER_BYTES = 4096;

let cachedBuildId: Buffer | undefined;

function computeHash(parts: Iterable<string | Buffer>): Buffer {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(part);
  return hash.digest();
}

function readAddonHeader(): Buffer {
  const header = Buffer.alloc(ADDON_HEADER_BYTES);
  const descriptor = openSync(addonPath, "r");
  try {
    readSync(descriptor, header);
  } finally {
    closeSync(descriptor);
  }
  return header;
}

/** Returns the bundled modules that `compile` consists of, which are those directly in dist/. */
function readBundledModules(): Buffer[] {
  const directory = join(packageRoot, "dist");
  const names = readdirSync(directory).filter((name) => name.endsWith(".js"));
  return names.sort().map((name) => readFileSync(join(directory, name)));
}

/** Identifies the compiler by its contents alone, so that an identical install reuses the entries. */
const getBuildId = (): Buffer =>
  (cachedBuildId ??= computeHash([readAddonHeader(), ...readBundledModules()]));

function getDefaultDirectory(): string {
  const { TILEJIT_CACHE_DIR, XDG_CACHE_HOME = "" } = process.env;
  // The XDG Base Directory Specification says to ignore a relative path.
  const base = isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(homedir(), ".cache");
  return TILEJIT_CACHE_DIR || join(base, "tilejit");
}

/** Returns the path of the entry for `key`, or undefined if the cache is disabled. */
function getEntryPath({ cache }: Options, key: string): string | undefined {
  if (cache === false) return undefined;
  const directory = typeof cache === "string" ? cache : getDefaultDirectory();
  const name = computeHash([getBuildId(), key]).toString("hex");
  return join(directory, name.slice(0, 2), `${name}.bin`);
}

/** Returns true if only the current user can write `path`. Cached code is executed, so it must be. */
function isPrivate(path: string): boolean {
  const { uid, mode } = statSync(path);
  return uid === process.getuid?.() && (mode & 0o022) === 0;
}

/** The checksum covers the file name, so that an entry is invalid under any other key. */
const computeChecksum = (path: string, code: Buffer): Buffer => computeHash([basename(path), code]);

function ignoreCacheErrors<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch {
    return undefined;
  }
}

/** Removes the oldest entries of `shard` until `incomingBytes` more fit. Other files are left alone. */
function evictOldEntries(shard: string, incomingBytes: number): void {
  const newestFirst = readdirSync(shard)
    .filter((name) => /^[\da-f]{64}\.bin/.test(name))
    .map((name) => ({ path: join(shard, name), stats: statSync(join(shard, name)) }))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
  let totalBytes = incomingBytes;
  for (const { path, stats } of newestFirst) {
    totalBytes += stats.size;
    if (totalBytes > MAX_SHARD_BYTES) rmSync(path, { force: true });
  }
}

export function readCacheEntry(options: Options, key: string): Buffer | undefined {
  return ignoreCacheErrors(() => {
    const path = getEntryPath(options, key);
    if (!path || !isPrivate(dirname(path)) || !isPrivate(path)) return undefined;
    const entry = readFileSync(path);
    const code = entry.subarray(CHECKSUM_BYTES);
    return computeChecksum(path, code).equals(entry.subarray(0, CHECKSUM_BYTES)) ? code : undefined;
  });
}

/** The entry appears atomically, so concurrent processes may read and write the same key. */
export function writeCacheEntry(options: Options, key: string, code: Buffer): void {
  ignoreCacheErrors(() => {
    const path = getEntryPath(options, key);
    if (!path) return;
    const shard = dirname(path);
    mkdirSync(shard, { recursive: true, mode: 0o700 });
    if (!isPrivate(shard)) return;
    evictOldEntries(shard, code.length);
    const temporaryPath = `${path}.${randomUUID()}`;
    const entry = Buffer.concat([computeChecksum(path, code), code]);
    writeFileSync(temporaryPath, entry, { mode: 0o600, flag: "wx" });
    renameSync(temporaryPath, path);
  });
}
