// The subset of std::atomic that the freestanding runtime needs, on the compiler's builtins.

#pragma once

namespace tile::platform {

enum MemoryOrder : int { // NOLINT(performance-enum-size)
  kRelaxed = __ATOMIC_RELAXED,
  kAcquire = __ATOMIC_ACQUIRE,
  kRelease = __ATOMIC_RELEASE,
  kSequential = __ATOMIC_SEQ_CST,
};

/// A lock-free atomic `T`, which is initially zero.
template <typename T> class Atomic {
  static_assert(__atomic_always_lock_free(sizeof(T), nullptr));

public:
  T load(MemoryOrder order = kSequential) const {
    T result;
    __atomic_load(&value, &result, order);
    return result;
  }

  void store(T desired, MemoryOrder order = kSequential) {
    __atomic_store(&value, &desired, order);
  }

  /// Stores `desired` if the value equals `expected`, and otherwise loads it into `expected`.
  bool compareExchange(T &expected, T desired, MemoryOrder order = kSequential) {
    return __atomic_compare_exchange(&value, &expected, &desired, /*weak=*/false, order, kRelaxed);
  }

  /// These return the new value, and are sequentially consistent.
  T add(T operand) { return __atomic_add_fetch(&value, operand, kSequential); }
  T subtract(T operand) { return __atomic_sub_fetch(&value, operand, kSequential); }

  const T *getAddress() const { return &value; }

private:
  alignas(sizeof(T)) T value{};
};

} // namespace tile::platform
