// Replaces every allocation by a slot in scratch memory, which is allocated once at the start of a
// call. A kernel therefore never calls malloc, and never runs out of memory after it has written an
// output. Buffers with disjoint live ranges share a slot.
//
//   scf.forall {                    %shared = tile_cpu.alloc_scratch %c0 per_thread %bytes
//     %a = memref.alloc(%n)    =>   scf.forall {
//   }                                 %scratch = tile_cpu.thread_scratch
//                                     %a = memref.view %scratch[%c0][%n]
//                                   }

#include "Analysis/Invariance.h"
#include "Dialect/Tile/Utils/Hoisting.h"
#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"

namespace tile {
#define GEN_PASS_DEF_ALLOCATESCRATCH
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

/// Returns the op in the block of `alloc` that is or contains the last use of its memory, through
/// any aliases. Returns `alloc` itself if there is no use.
static Operation *findLastUse(memref::AllocOp alloc) {
  Operation *lastUse = alloc;
  SmallVector<Operation *> worklist(alloc->getUsers());
  while (!worklist.empty()) {
    Operation *user = worklist.pop_back_val();
    if (isa<ViewLikeOpInterface, arith::SelectOp, UnrealizedConversionCastOp>(user))
      llvm::append_range(worklist, user->getUsers());
    Operation *ancestor = alloc->getBlock()->findAncestorOpInBlock(*user);
    if (lastUse->isBeforeInBlock(ancestor))
      lastUse = ancestor;
  }
  return lastUse;
}

/// Returns true if a buffer whose live range ends at `lastUse` is dead at `alloc`, which follows
/// that buffer's allocation in program order. If the block of `lastUse` does not contain `alloc`,
/// that whole block precedes it.
static bool isDeadBefore(Operation *lastUse, memref::AllocOp alloc) {
  Operation *ancestor = lastUse->getBlock()->findAncestorOpInBlock(*alloc);
  return !ancestor || lastUse->isBeforeInBlock(ancestor);
}

namespace {
/// A first-fit assignment of buffers to the slots of one region of scratch memory.
class ScratchArena {
public:
  /// Assigns a slot to `alloc`, which has `elementCount` elements. Calls must be in program order.
  void addBuffer(memref::AllocOp alloc, Expr elementCount) {
    int64_t elementBytes = getStorageBytes(alloc.getType().getElementType());
    Expr bytes = roundUp(elementCount * elementBytes, kCacheLineBytes);
    Slot *slot = llvm::find_if(
        slots, [&](const Slot &candidate) { return isDeadBefore(candidate.lastUse, alloc); });
    if (slot == slots.end())
      slot = &slots.emplace_back(Slot{bytes});
    slot->bytes = max(slot->bytes, bytes);
    slot->lastUse = findLastUse(alloc);
    slot->buffers.emplace_back(alloc, elementCount);
  }

  /// Emits the offset of each slot, and returns the size of the arena in bytes.
  Expr emitLayout(Emitter &emitter) {
    Expr totalBytes = emitter.emitIndex(0);
    for (Slot &slot : slots) {
      slot.offset = totalBytes;
      totalBytes = totalBytes + slot.bytes;
    }
    return totalBytes;
  }

  /// Replaces each allocation by a view of the memory that `emitBase` returns at its position.
  void replaceAllocations(function_ref<Value(Emitter &)> emitBase) {
    for (const Slot &slot : slots) {
      assert(slot.offset && "emitLayout must be called first");
      for (auto [alloc, elementCount] : slot.buffers) {
        Emitter emitter(alloc);
        Value view = memref::ViewOp::create(emitter, alloc.getType(), emitBase(emitter),
                                            slot.offset, elementCount);
        alloc.replaceAllUsesWith(view);
        alloc.erase();
      }
    }
  }

private:
  struct Slot {
    Expr bytes, offset = {};
    /// The end of the live range of the slot's latest buffer.
    Operation *lastUse = nullptr;
    /// Each allocation, with its number of elements.
    SmallVector<std::pair<memref::AllocOp, Value>> buffers = {};
  };

  SmallVector<Slot> slots;
};
} // namespace

/// Constant-folds the call-invariant `value`, with `indexArguments` for the trailing arguments of
/// `kernel` and 0 for the others. Returns null if some op does not fold.
static Attribute foldWithArguments(Value value, func::FuncOp kernel,
                                   ArrayRef<int64_t> indexArguments,
                                   DenseMap<Value, Attribute> &cache) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    size_t distanceFromEnd = kernel.getNumArguments() - argument.getArgNumber();
    bool isSpecified = distanceFromEnd <= indexArguments.size();
    return Builder(kernel).getIndexAttr(
        isSpecified ? indexArguments[indexArguments.size() - distanceFromEnd] : 0);
  }
  if (auto cached = cache.find(value); cached != cache.end())
    return cached->second;
  auto fold = [&](Value other) { return foldWithArguments(other, kernel, indexArguments, cache); };
  Operation *op = value.getDefiningOp();
  SmallVector<OpFoldResult> results;
  if (failed(op->fold(llvm::map_to_vector(op->getOperands(), fold), results)) ||
      results.size() != 1)
    return {};
  auto resultValue = dyn_cast<Value>(results[0]);
  Attribute result = resultValue ? fold(resultValue) : cast<Attribute>(results[0]);
  return cache[value] = result;
}

static void emitScratchSizeRemark(func::FuncOp kernel, Value sharedBytes, Value perThreadBytes) {
  DenseI64ArrayAttr indexArguments = getRemarkIndexArguments(kernel);
  if (!indexArguments)
    return;
  DenseMap<Value, Attribute> cache;
  auto formatSize = [&](Value bytes) -> std::string {
    constexpr int64_t kBytesPerKilobyte = 1000;
    auto constant =
        dyn_cast_if_present<IntegerAttr>(foldWithArguments(bytes, kernel, indexArguments, cache));
    if (!constant)
      return "a run-time size";
    return std::to_string(llvm::divideCeilSigned(constant.getInt(), kBytesPerKilobyte)) + " kB";
  };
  emitAnalysisRemark(kernel, "ScratchSize")
      << "Scratch memory: " << RemarkArgument("perThread", formatSize(perThreadBytes))
      << " per thread, " << RemarkArgument("shared", formatSize(sharedBytes)) << " shared.";
}

namespace {
struct AllocateScratch : tile::impl::AllocateScratchBase<AllocateScratch> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    SmallVector<memref::AllocOp> allocs;
    kernel.walk([&](memref::AllocOp alloc) { allocs.push_back(alloc); });
    if (allocs.empty()) {
      emitAnalysisRemark(kernel, "ScratchSize") << "Scratch memory: none.";
      return;
    }

    // All sizes are recomputed at the start of the kernel.
    Emitter emitter(&kernel.front().front());
    IRMapping rematerialized;
    ScratchArena sharedArena, perThreadArena;
    for (memref::AllocOp alloc : allocs) {
      bool isFlat = alloc.getType().getRank() == 1 && alloc.getDynamicSizes().size() == 1;
      if (!isFlat || !isCallInvariant(alloc.getDynamicSizes()[0])) {
        alloc.emitOpError("requires one dynamic size that depends only on the kernel's arguments");
        return signalPassFailure();
      }
      Expr elementCount =
          rematerialize(emitter, alloc.getDynamicSizes()[0], kernel.getBody(), rematerialized);
      ScratchArena &arena = alloc->getParentOfType<scf::ForallOp>() ? perThreadArena : sharedArena;
      arena.addBuffer(alloc, elementCount);
    }

    Expr sharedBytes = sharedArena.emitLayout(emitter);
    Expr perThreadBytes = perThreadArena.emitLayout(emitter);
    emitScratchSizeRemark(kernel, sharedBytes, perThreadBytes);
    auto scratchType = MemRefType::get(ShapedType::kDynamic, emitter.getI8Type());
    Value sharedScratch = AllocScratchOp::create(emitter, scratchType, sharedBytes, perThreadBytes);
    sharedArena.replaceAllocations([&](Emitter &) { return sharedScratch; });
    perThreadArena.replaceAllocations(
        [&](Emitter &allocEmitter) { return ThreadScratchOp::create(allocEmitter, scratchType); });
  }
};
} // namespace
