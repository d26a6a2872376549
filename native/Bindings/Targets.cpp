// Describes the targets and the host to TypeScript.

#include "Bindings/Bindings.h"
#include "Bindings/Compilation.h"
#include "Runtime/Abi/CpuAbi.h"
#include "Runtime/Abi/CudaAbi.h"
#include "Runtime/Cpu/ThreadPool.h"
#include "Runtime/Platform/Process.h"
#include "Support/SizeThresholds.h"

using namespace tile;

static void addCpuProperties(Napi::Object description, const Target &target) {
  CpuSubtarget subtarget(target);
  description["missingFeatures"] = createArray(description.Env(), target.getMissingFeatures());
  description["vectorLanes"] = subtarget.vectorLanes;
  description["registerTileRows"] = subtarget.registerTileRows;
  description["registerTileVectors"] = subtarget.registerTileVectors;
  description["maxUnvectorizedExtent"] = kMaxUnvectorizedExtent;
  description["maxShortRowLength"] = kMaxShortRowLength;
  description["maxSkinnyM"] = kMaxSkinnyM;
  description["maxMemoryBoundM"] = kMaxMemoryBoundM;
  description["l2CacheBytes"] = platform::getL2CacheBytes();
}

static Napi::Value describeTarget(const Napi::CallbackInfo &info) {
  Napi::Env env = info.Env();
  const Target *target = Target::lookup(toString(info[0]));
  assert(target && "unknown target name");
  auto description = Napi::Object::New(env);
  description["arch"] = stringifyArchitecture(target->arch).str();
  description["os"] = stringifyOperatingSystem(target->os).str();
  description["cpu"] = target->cpu;
  description["features"] = createArray(env, target->features);
  description["stages"] = createArray(env, getStageNames(*target));
  if (target->isGpu())
    description["implicitParameterCount"] = int{cuda::kImplicitParameterCount};
  else
    addCpuProperties(description, *target);
  return description;
}

void tile::exportTargets(Napi::Env env, Napi::Object exports) {
  exports["describeTarget"] = Napi::Function::New<describeTarget>(env);
  exports["maxThreads"] = kMaxThreads;
  exports["maxFrameBytes"] = kMaxFrameBytes;
  exports["isLibcSymbol"] = Napi::Function::New(env, [](const Napi::CallbackInfo &info) {
    return Napi::Boolean::New(info.Env(), platform::isLibcSymbol(toString(info[0])));
  });
}
