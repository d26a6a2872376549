#include "Bindings/Task.h"
#include "Bindings/NodeInternals.h"
#include "Runtime/Platform/Process.h"

using namespace tile;

namespace {
struct RunningTask {
  Task task;
  platform::Thread thread;

  void cancelAndJoin() {
    task.cancel();
    thread.join();
  }
};
} // namespace

Napi::Object tile::startTask(Napi::Function onDone, Task task) {
  Napi::Env env = onDone.Env();
  auto running = std::make_shared<RunningTask>();
  running->task = std::move(task);
  // The finalizer runs when the task is done, or earlier if the environment is torn down.
  auto notifier = Napi::ThreadSafeFunction::New(env, onDone, "tilejit", /*maxQueueSize=*/0,
                                                /*initialThreadCount=*/1,
                                                [running](Napi::Env) { running->cancelAndJoin(); });
  auto started = running->thread.start([&execute = running->task.execute, notifier] {
    execute();
    if (notifier.NonBlockingCall() != napi_closing)
      notifier.Release();
  });
  if (!started) {
    notifier.Release();
    throw Napi::RangeError::New(env, "cannot start a thread: " + started.error().message());
  }

  auto handle = Napi::Object::New(env);
  handle["teardownSentinel"] = createTeardownSentinel(env, [weakTask = std::weak_ptr(running)] {
    if (std::shared_ptr<RunningTask> liveTask = weakTask.lock())
      liveTask->cancelAndJoin();
  });
  handle["stop"] =
      Napi::Function::New(env, [running](const Napi::CallbackInfo &) { running->task.cancel(); });
  handle["wait"] = Napi::Function::New(env, [running](const Napi::CallbackInfo &info) {
    running->thread.join();
    // Release what the functions capture now, rather than when the handle is garbage-collected.
    running->task.execute = {};
    return std::exchange(running->task.complete, {})(info.Env());
  });
  return handle;
}
