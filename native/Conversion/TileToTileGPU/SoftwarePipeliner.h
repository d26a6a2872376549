// Software-pipelines the loads of a loop's matmul operands. Each is copied with `cp.async`,
// `stages - 1` iterations ahead, into one of `stages` slots in shared memory. With 3 stages:
//
//                                     copy iterations 0 and 1
//   for k { matmul(load k) }    =>    for k { wait for iteration k; barrier
//                                             copy iteration k + 2
//                                             matmul(slot k % 3) }

#pragma once

#include "Conversion/TileToTileGPU/TileStorage.h"

namespace tile::simt {

class SoftwarePipeliner {
public:
  /// Selects the loads of `loop` to pipeline, and allocates their buffers. A load qualifies if it
  /// reads a tensor that the device kernel never writes, its operands and all preceding assertions
  /// are computable from the induction variable, and its buffers fit in shared memory.
  SoftwarePipeliner(TileStorageMap &tiles, scf::ForOp loop);

  /// The other methods require this to be true.
  bool hasPipelinedLoads() const { return !loads.empty(); }

  /// Emits the copies of the first `stages - 1` iterations, before the loop.
  void emitPrologue();
  /// Emits the start of an iteration whose operands are in `slot`, and binds the loads to that
  /// slot. Returns the slot of the next iteration.
  Expr emitIterationStart(Expr inductionValue, Expr slot);
  /// Emits the wait for the outstanding copies, after the loop.
  void emitEpilogue();

private:
  struct PipelinedLoad {
    LoadOp op;
    MemoryTile firstSlot;
    /// The distance between slots, in elements.
    int64_t slotStride;

    MemoryTile selectSlot(Expr slot) const;
  };

  bool isComputableFromInductionVar(Value value);
  void tryAddLoad(LoadOp load);
  void emitCopies(Expr inductionValue, Expr slot);

  TileStorageMap &tiles;
  Emitter &emitter;
  scf::ForOp loop;
  int64_t stageCount;
  SmallVector<PipelinedLoad> loads;
  /// The conditions of the loop body's assertions, which may guard the bounds of the loads.
  SmallVector<Value> assertedConditions;
};

} // namespace tile::simt
