// Stands in for another addon in the process: one that owns memory, and one that uses CUDA.

#include <cstdlib>
#include <dlfcn.h>
#include <node_api.h>

/// () => an ArrayBuffer of 64 MiB, whose finalizer unmaps its memory
static napi_value createExternalBuffer(napi_env env, napi_callback_info) {
  constexpr size_t kBytes = 64 << 20;
  napi_value buffer = nullptr;
  napi_create_external_arraybuffer(
      env, calloc(kBytes, 1), kBytes, [](auto, void *data, void *) { free(data); }, nullptr,
      &buffer);
  return buffer;
}

/// () => the device of this thread's current CUDA context, or -1 if it has none
static napi_value getCurrentDevice(napi_env env, napi_callback_info) {
  int device = -1;
  void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxGetDevice");
  reinterpret_cast<int (*)(int *)>(function)(&device);
  napi_value result = nullptr;
  napi_create_int32(env, device, &result);
  return result;
}

NAPI_MODULE_INIT() {
  napi_property_descriptor methods[] = {
      {.utf8name = "createExternalBuffer", .method = createExternalBuffer},
      {.utf8name = "getCurrentDevice", .method = getCurrentDevice}};
  napi_define_properties(env, exports, 2, methods);
  return exports;
}
