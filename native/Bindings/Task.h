// Runs work on a dedicated thread. libuv's thread pool is unsuitable: Node waits for it before a
// Worker or the process can exit, and offers no opportunity to cancel a running kernel first.

#pragma once

#include "Bindings/Bindings.h"

namespace tile {

struct Task {
  /// Runs on the task's thread.
  std::function<void()> execute;
  /// Runs on the JavaScript thread after `execute`, and returns the task's result.
  std::function<Napi::Value(Napi::Env)> complete;
  /// Asks `execute` to return early. It may be called at any time.
  std::function<void()> cancel = [] {};
};

/// Starts `task` and returns a `NativeTask`. `onDone` is called once its `wait` would not block.
Napi::Object startTask(Napi::Function onDone, Task task);

} // namespace tile
