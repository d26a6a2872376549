// Features that Node-API lacks, implemented with knowledge of Node's internals. They are disabled
// until lib/native/addon.ts calls `enableNodeInternals`, which it does only in the major version of
// Node that the tests cover. Electron, Bun and Deno have another C++ ABI or another implementation.

#pragma once

#include "Bindings/Bindings.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace tile {

/// Returns a reference that keeps the memory of the typed array `array` alive even if its buffer is
/// transferred, or null if pinning is disabled.
std::shared_ptr<void> pinMemory(napi_env env, napi_value array);

/// In a Worker, returns an object whose garbage collection calls `finalize`. If the Worker exits
/// first, Node calls `finalize` before any cleanup hook, and before it frees any older external
/// buffer, pinned or not. On the main thread it returns undefined, since lib/runtime/tasks.ts
/// cancels that thread's tasks on "exit".
Napi::Value createTeardownSentinel(Napi::Env env, std::function<void()> finalize);

class TerminationWatchdog;

/// While this guard exists, terminating the current Worker calls `cancel` from another thread. The
/// Worker must not use Node-API or run JavaScript meanwhile. It does nothing on the main thread.
class TerminationGuard {
public:
  explicit TerminationGuard(llvm::function_ref<void()> cancel);
  TerminationGuard(const TerminationGuard &) = delete;
  ~TerminationGuard();

private:
  TerminationWatchdog *watchdog;
};

} // namespace tile
