#include "Dialect/TileCPU/Utils/VectorLoop.h"

using namespace tile;

/// Returns true if `loop` is too short to need a main loop: no unmasked iteration fits, or at most
/// one does, and masking it is cheaper than testing at run time whether the mask is needed.
static bool shouldMaskAllIterations(const VectorLoop &loop) {
  int64_t maxEnd = loop.end.getStaticUpperBound();
  bool isSingleVector = maxEnd == loop.lanes && loop.lanes > 1;
  bool mayNeedMask = loop.interiorStart || !loop.end.getConstant();
  return maxEnd < loop.unmaskedLanes || (isSingleVector && mayNeedMask);
}

Exprs VectorLoop::emit(const Exprs &initArgs,
                       function_ref<Exprs(const VectorSlice &, const Exprs &)> emitBody) const {
  assert(unmaskedLanes % lanes == 0 && llvm::isPowerOf2_64(unmaskedLanes) &&
         "the split between unmasked and masked iterations is computed with a bit mask");
  Emitter &emitter = end.getEmitter();
  auto emitMaskedLoop = [&](Expr lower, Expr upper, const Exprs &args) {
    return emitter.emitFor(lower, upper, lanes, args, [&](Expr index, const Exprs &iterArgs) {
      Expr mask = materializeMask(emitter, emitPrefixMask(upper - index, lanes), lanes);
      return emitBody({index, lanes, mask}, iterArgs);
    });
  };
  auto emitMainLoop = [&](Expr lower, Expr upper, const Exprs &args) {
    return emitter.emitFor(lower, upper, unmaskedLanes, args,
                           [&](Expr index, const Exprs &iterArgs) {
                             return emitBody({index, unmaskedLanes, {}}, iterArgs);
                           });
  };
  if (shouldMaskAllIterations(*this))
    return emitMaskedLoop(start, end, initArgs);

  bool needsPrologue = interiorStart || alignmentOffset;
  if (!needsPrologue) {
    Expr mainEnd = end - ((end - start) & (unmaskedLanes - 1));
    Exprs results = emitMainLoop(start, mainEnd, initArgs);
    bool isEpilogueEmpty =
        unmaskedLanes == 1 || (mainEnd.getConstant() && mainEnd.getConstant() == end.getConstant());
    return isEpilogueEmpty ? results : emitMaskedLoop(mainEnd, end, results);
  }

  Expr mainStart = interiorStart ? min(max(interiorStart, start), end) : start;
  if (alignmentOffset) {
    Expr distanceToAlignment = -(alignmentOffset + mainStart) & (alignment - 1);
    mainStart = min(mainStart + distanceToAlignment, end);
  }
  Expr mainLimit = interiorEnd ? min(interiorEnd, end) : end;
  Expr mainEnd = mainStart + (max(mainLimit - mainStart, 0) & -unmaskedLanes);
  // The prologue and the epilogue share one copy of the masked body. Phase 0 runs the prologue and
  // the main loop, and phase 1 runs the epilogue and an empty main loop.
  return emitter.emitFor(0, 2, 1, initArgs, [&](Expr phase, const Exprs &iterArgs) {
    Expr isPrologue = emitEqual(phase, 0);
    Expr maskedStart = select(isPrologue, start, mainEnd);
    Expr maskedEnd = select(isPrologue, mainStart, end);
    Exprs results = emitMaskedLoop(maskedStart, maskedEnd, iterArgs);
    return emitMainLoop(mainStart, select(isPrologue, mainEnd, mainStart), results);
  });
}

void VectorLoop::emit(function_ref<void(const VectorSlice &)> emitBody) const {
  emit({}, [&](const VectorSlice &slice, const Exprs &) {
    emitBody(slice);
    return Exprs();
  });
}

void tile::emitLoopsExcept(Emitter &emitter, const Exprs &extents, ArrayRef<int64_t> skippedAxes,
                           function_ref<void(const Exprs &)> emitBody) {
  Exprs tripCounts = extents;
  for (int64_t axis : skippedAxes)
    tripCounts[axis] = emitter.emitIndex(1);
  emitter.emitLoopNest(tripCounts, emitBody);
}
