// The lower bound on the cost of an addon call: it only reads the addresses of three typed arrays.

#include <node_api.h>

static napi_value readAddresses(napi_env env, napi_callback_info info) {
  size_t count = 3, length;
  napi_value arrays[3];
  void *data;
  napi_get_cb_info(env, info, &count, arrays, nullptr, nullptr);
  for (napi_value array : arrays)
    napi_get_typedarray_info(env, array, nullptr, &length, &data, nullptr, nullptr);
  return nullptr;
}

NAPI_MODULE_INIT() {
  napi_create_function(env, "readAddresses", NAPI_AUTO_LENGTH, readAddresses, nullptr, &exports);
  return exports;
}
