// The addon's entry point.

#include "Bindings/Bindings.h"

using namespace tile;

static Napi::Object initializeAddon(Napi::Env env, Napi::Object exports) {
  exportCpuCode(env, exports);
  exportDevice(env, exports);
  exportDeviceCode(env, exports);
  exportModule(env, exports);
  exportNodeInternals(env, exports);
  exportTargets(env, exports);
  return exports;
}

NODE_API_MODULE(tilejit, initializeAddon)
