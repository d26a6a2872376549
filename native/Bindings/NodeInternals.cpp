#include "Bindings/NodeInternals.h"
#include "Runtime/Platform/Process.h"

#include <atomic>
#include <condition_variable>
#include <dlfcn.h>
#include <mutex>
#include <tuple>

using namespace tile;

/// `v8::ArrayBuffer::GetBackingStore`, which takes a `napi_value` as `this`, since that is a
/// `v8::Local`. It is null while pinning is disabled.
using GetBackingStore = std::shared_ptr<void> (*)(napi_value buffer);
static std::atomic<GetBackingStore> getBackingStore;

std::shared_ptr<void> tile::pinMemory(napi_env env, napi_value array) {
  GetBackingStore function = getBackingStore.load(std::memory_order_relaxed);
  if (!function)
    return nullptr;
  napi_value buffer = nullptr;
  napi_get_typedarray_info(env, array, nullptr, nullptr, nullptr, &buffer, nullptr);
  return function(buffer);
}

/// Polls for the termination of one Worker while that Worker is in a synchronous call.
///
/// V8 terminates only JavaScript, and Node does not notify an addon. But once a Worker is
/// terminating, every Node-API function that could run JavaScript fails before it checks its
/// arguments. `mutex` keeps the Worker's thread inside its guard during the probe, so the two
/// threads never use the environment at once.
class tile::TerminationWatchdog {
public:
  explicit TerminationWatchdog(napi_env env) : env(env) {}

  ~TerminationWatchdog() {
    {
      std::scoped_lock lock(mutex);
      isClosing = true;
    }
    stateChanged.notify_one();
    thread.join();
  }

  /// `cancel` is null between calls.
  void setCancelFunction(llvm::function_ref<void()> cancel) {
    std::scoped_lock lock(mutex);
    cancelCall = cancel;
    if (!cancel || isPolling)
      return;
    isPolling = true;
    // If the thread cannot start, the call still runs, but `terminate()` has to wait for it.
    if (!thread.isJoinable())
      std::ignore = thread.start([this] { pollForTermination(); });
    stateChanged.notify_one();
  }

private:
  void pollForTermination() {
    // Short enough that `terminate()` seems immediate, and long enough to cost no measurable time.
    constexpr auto kPollInterval = std::chrono::milliseconds(20);
    std::unique_lock lock(mutex);
    while (!stateChanged.wait_for(lock, kPollInterval, [&] { return isClosing; })) {
      if (!cancelCall) {
        isPolling = false;
        stateChanged.wait(lock, [&] { return isPolling || isClosing; });
      } else if (napi_get_prototype(env, nullptr, nullptr) != napi_invalid_arg) {
        cancelCall();
      }
    }
  }

  napi_env env;
  std::mutex mutex;
  std::condition_variable stateChanged;
  llvm::function_ref<void()> cancelCall;
  bool isPolling = false, isClosing = false;
  platform::Thread thread;
};

static thread_local TerminationWatchdog *currentWatchdog;

Napi::Value tile::createTeardownSentinel(Napi::Env env, std::function<void()> finalize) {
  if (!currentWatchdog)
    return env.Undefined();
  // Node frees external buffers from the newest to the oldest.
  return Napi::ArrayBuffer::New(env, new std::byte, 1,
                                [finalize = std::move(finalize)](Napi::Env, void *data) {
                                  finalize();
                                  delete static_cast<std::byte *>(data);
                                });
}

TerminationGuard::TerminationGuard(llvm::function_ref<void()> cancel) : watchdog(currentWatchdog) {
  if (watchdog)
    watchdog->setCancelFunction(cancel);
}

TerminationGuard::~TerminationGuard() {
  if (watchdog)
    watchdog->setCancelFunction(nullptr);
}

static Napi::Value enableNodeInternals(const Napi::CallbackInfo &info) {
  getBackingStore = reinterpret_cast<GetBackingStore>(
      dlsym(RTLD_DEFAULT, "_ZN2v811ArrayBuffer15GetBackingStoreEv"));
  bool isWorker = info[0].ToBoolean();
  if (isWorker && !currentWatchdog) {
    currentWatchdog = new TerminationWatchdog(info.Env());
    napi_add_env_cleanup_hook(
        info.Env(), [](void *) { delete std::exchange(currentWatchdog, nullptr); }, nullptr);
  }
  return Napi::Boolean::New(info.Env(), getBackingStore != nullptr);
}

void tile::exportNodeInternals(Napi::Env env, Napi::Object exports) {
  exports["enableNodeInternals"] = Napi::Function::New<enableNodeInternals>(env);
}
