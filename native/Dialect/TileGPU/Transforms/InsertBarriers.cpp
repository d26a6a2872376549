// Inserts a thread-block barrier before each access marker that has a hazard with an access to the
// same buffer since the previous barrier, and then erases the markers. The hazards are
// read-after-write (RAW), write-after-read (WAR) and write-after-write (WAW). Different buffers
// never alias, and any two threads are assumed to access the same element.
//
//   tile_gpu.access_marker write %a        memref.store %x, %a[%i]
//   memref.store %x, %a[%i]           =>   gpu.barrier
//   tile_gpu.access_marker %a              memref.load %a[%j]
//   memref.load %a[%j]

#include "Dialect/TileGPU/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_INSERTBARRIERS
#include "tablegen/TileGPU/Passes.h.inc"
} // namespace tile

using namespace tile;

/// The dataflow state: the accesses that may have executed since the previous barrier.
using PendingAccesses = SetVector<AccessMarkerOp>;

static bool hasHazard(const PendingAccesses &pending, AccessMarkerOp access) {
  return llvm::any_of(pending, [&](AccessMarkerOp earlier) {
    return earlier.getBuffer() == access.getBuffer() &&
           (earlier.getIsWrite() || access.getIsWrite());
  });
}

static void insertBarrierBefore(Operation *op, PendingAccesses &pending) {
  OpBuilder builder(op);
  gpu::BarrierOp::create(builder, op->getLoc());
  pending.clear();
}

/// Inserts the barriers of `block`. `pending` is updated from the state at its start to that at its
/// end.
static void resolveBlockHazards(Block &block, PendingAccesses &pending);

static void resolveLoopHazards(Operation *loop, PendingAccesses &pending) {
  SmallVector<AccessMarkerOp> loopAccesses;
  loop->walk([&](AccessMarkerOp access) { loopAccesses.push_back(access); });
  // A hazard with an access before the loop needs only one barrier, not one per iteration.
  if (llvm::any_of(loopAccesses, [&](AccessMarkerOp access) { return hasHazard(pending, access); }))
    insertBarrierBefore(loop, pending);

  // Every access of the loop may be pending from the previous iteration, except one whose origin is
  // the induction variable, since its iterations access disjoint elements.
  auto forOp = dyn_cast<scf::ForOp>(loop);
  PendingAccesses pendingInLoop = pending;
  for (AccessMarkerOp access : loopAccesses)
    if (!forOp || !llvm::is_contained(access.getOrigins(), forOp.getInductionVar()))
      pendingInLoop.insert(access);
  for (Region &region : loop->getRegions()) {
    resolveBlockHazards(region.front(), pendingInLoop);
    pending.set_union(pendingInLoop);
  }
}

static void resolveBlockHazards(Block &block, PendingAccesses &pending) {
  for (Operation &op : block) {
    // A cancellation check is lowered to a barrier with a vote.
    if (isa<gpu::BarrierOp, CheckCancelledOp>(op)) {
      pending.clear();
    } else if (auto access = dyn_cast<AccessMarkerOp>(op)) {
      if (hasHazard(pending, access))
        insertBarrierBefore(access, pending);
      pending.insert(access);
    } else if (isa<scf::ForOp, scf::WhileOp>(op)) {
      resolveLoopHazards(&op, pending);
    } else if (auto ifOp = dyn_cast<scf::IfOp>(op)) {
      PendingAccesses pendingInElse = pending;
      resolveBlockHazards(*ifOp.thenBlock(), pending);
      if (ifOp.elseBlock())
        resolveBlockHazards(*ifOp.elseBlock(), pendingInElse);
      pending.set_union(pendingInElse);
    }
  }
}

/// A read-only buffer has no hazards, so erasing its markers keeps the pending sets small.
static void eraseReadOnlyMarkers(func::FuncOp deviceKernel) {
  DenseSet<Value> writtenBuffers;
  deviceKernel.walk([&](AccessMarkerOp access) {
    if (access.getIsWrite())
      writtenBuffers.insert(access.getBuffer());
  });
  deviceKernel.walk([&](AccessMarkerOp access) {
    if (!writtenBuffers.contains(access.getBuffer()))
      access.erase();
  });
}

namespace {
struct InsertBarriers : tile::impl::InsertBarriersBase<InsertBarriers> {
  void runOnOperation() override {
    eraseReadOnlyMarkers(getOperation());
    PendingAccesses pending;
    resolveBlockHazards(getOperation().front(), pending);
    getOperation().walk([](AccessMarkerOp access) { access.erase(); });
  }
};
} // namespace
