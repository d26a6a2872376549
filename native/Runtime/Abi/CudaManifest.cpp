#include "Runtime/Abi/CudaManifest.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace json = llvm::json;

static constexpr llvm::StringLiteral kManifestPrefix = "// tilejit ";

// llvm::json finds these functions by argument-dependent lookup.
namespace tile::cuda {

static json::Value toJSON(const DeviceKernelInfo &info) {
  return json::Object{{"entryName", info.entryName},
                      {"sharedBytes", info.sharedBytes},
                      {"successor", info.successor},
                      {"falseSuccessor", info.falseSuccessor},
                      {"isGrid", info.isGrid},
                      {"writesStatus", info.writesStatus},
                      {"computesSuccessorGridSize", info.computesSuccessorGridSize}};
}

static bool fromJSON(const json::Value &value, DeviceKernelInfo &info, json::Path path) {
  json::ObjectMapper mapper(value, path);
  return mapper && mapper.map("entryName", info.entryName) &&
         mapper.map("sharedBytes", info.sharedBytes) && mapper.map("successor", info.successor) &&
         mapper.map("falseSuccessor", info.falseSuccessor) && mapper.map("isGrid", info.isGrid) &&
         mapper.map("writesStatus", info.writesStatus) &&
         mapper.map("computesSuccessorGridSize", info.computesSuccessorGridSize);
}

static json::Value toJSON(const Manifest &manifest) {
  return json::Object{{"threadCount", manifest.threadCount},
                      {"hasPrint", manifest.hasPrint},
                      {"deviceKernels", manifest.deviceKernels}};
}

static bool fromJSON(const json::Value &value, Manifest &manifest, json::Path path) {
  json::ObjectMapper mapper(value, path);
  return mapper && mapper.map("threadCount", manifest.threadCount) &&
         mapper.map("hasPrint", manifest.hasPrint) &&
         mapper.map("deviceKernels", manifest.deviceKernels);
}

std::string serializeManifest(const Manifest &manifest) {
  return llvm::formatv("{0}{1}", kManifestPrefix, toJSON(manifest));
}

llvm::Expected<Manifest> parseManifest(llvm::StringRef ptx) {
  llvm::StringRef firstLine = ptx.split('\n').first;
  if (!firstLine.consume_front(kManifestPrefix))
    return llvm::createStringError("the PTX does not start with a manifest");
  return json::parse<Manifest>(firstLine, "manifest");
}

} // namespace tile::cuda
