// Fuses the zeroing of a matmul's accumulator and the elementwise ops on its result into the
// matmul. If loops accumulate the matmul, these run in their first and their last iteration.
//
//   %s = scf.for %k iter_args(%acc = %zeros) {      %r = scf.for %k iter_args(%acc = %empty) {
//     %p = tile.matmul %a, %b init %acc        =>     %p = tile.matmul %a, %b init %acc
//   }                                                        first %isFirst last %isLast
//   %r = tile.map (%s) { relu }                              epilogue { relu }
//                                                   }

#include "Dialect/Tile/Utils/Emitter.h"
#include "Dialect/Tile/Utils/Hoisting.h"
#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileCPU/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_FUSEEPILOGUE
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

namespace {
/// A sequence of matmuls in one block, each of which is the `init` of the next, and the loops that
/// carry their accumulator.
struct MatmulAccumulation {
  MatmulOp first, last;
  /// Innermost first.
  SmallVector<scf::ForOp> loops;
  /// The initial accumulator, outside `loops`. Null if `first` has no `init`.
  OpOperand *init = nullptr;
  /// The final accumulator, outside `loops`.
  Value result;

  /// Returns the outermost loop, or `last` if there are no loops.
  Operation *getRoot() const { return result.getDefiningOp(); }
};
} // namespace

/// Returns the matmul in the block of `op` whose result is used only as the `init` of `op`.
static MatmulOp getPreviousMatmul(MatmulOp op) {
  auto previous = op.getInit() ? op.getInit().getDefiningOp<MatmulOp>() : MatmulOp();
  bool isExclusive = previous && previous->hasOneUse() && previous->getBlock() == op->getBlock();
  return isExclusive ? previous : MatmulOp();
}

static bool isLastInSequence(MatmulOp op) {
  auto next = op->hasOneUse() ? dyn_cast<MatmulOp>(*op->user_begin()) : MatmulOp();
  return !next || getPreviousMatmul(next) != op;
}

/// Returns true if `extent` is `min(tileSize, end - index)` for the index of `loop`.
static bool isLoopTileExtent(Value extent, scf::ForOp loop) {
  auto minimum = extent.getDefiningOp<arith::MinSIOp>();
  return minimum && llvm::any_of(minimum->getOperands(), [&](Value operand) {
           auto remaining = operand.getDefiningOp<arith::SubIOp>();
           return remaining && remaining.getRhs() == loop.getInductionVar();
         });
}

/// Returns true if an iteration of `loop` with an empty tile accesses no memory and changes no
/// loop-carried value, so that the loop may run once even if its range is empty.
static bool isEmptyIterationNoOp(scf::ForOp loop) {
  auto isTileExtent = [&](Value extent) { return isLoopTileExtent(extent, loop); };
  for (auto [iterArg, yielded] : llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues())) {
    for (Value accumulator = yielded; accumulator != iterArg;) {
      auto matmul = accumulator.getDefiningOp<MatmulOp>();
      if (!matmul || !matmul.getInit() || !isTileExtent(getTileExtents(matmul.getLhs()).back()))
        return false;
      accumulator = matmul.getInit();
    }
  }
  return llvm::all_of(loop.getBody()->without_terminator(), [&](Operation &op) {
    if (isa<LoadOp, GatherOp, MapOp>(op))
      return op.getNumResults() > 0 && llvm::any_of(getTileExtents(op.getResult(0)), isTileExtent);
    return isMemoryEffectFree(&op) && (op.getNumRegions() == 0 || isa<MatmulOp>(op));
  });
}

static bool hasPositiveTripCount(scf::ForOp loop) {
  std::optional<int64_t> start = getConstantIntValue(loop.getLowerBound());
  std::optional<int64_t> end = getConstantIntValue(loop.getUpperBound());
  return start && end && *start < *end;
}

/// Returns the longest accumulation that ends in `last` and whose loops can run at least once.
static MatmulAccumulation findAccumulation(MatmulOp last) {
  MatmulAccumulation accumulation{.first = last, .last = last, .loops = {}, .result = last};
  while (MatmulOp previous = getPreviousMatmul(accumulation.first))
    accumulation.first = previous;
  if (!accumulation.first.getInit())
    return accumulation;
  accumulation.init = &accumulation.first.getInitMutable()[0];
  while (auto loop = dyn_cast<scf::ForOp>(accumulation.getRoot()->getParentOp())) {
    auto iterArg = dyn_cast<BlockArgument>(accumulation.init->get());
    bool isCarried = iterArg && iterArg.getOwner() == loop.getBody() &&
                     loop.getTiedLoopYieldedValue(iterArg)->get() == accumulation.result;
    if (!isCarried || !iterArg.hasOneUse() || !accumulation.result.hasOneUse() ||
        !(hasPositiveTripCount(loop) || isEmptyIterationNoOp(loop)))
      break;
    accumulation.loops.push_back(loop);
    accumulation.init = loop.getTiedLoopInit(iterArg);
    accumulation.result = loop.getTiedLoopResult(iterArg);
  }
  return accumulation;
}

/// Emits, before `user`, the conjunction of `emitCondition` over `loops`. It also makes each loop
/// run at least once, so that there is a first and a last iteration.
static Value emitIterationFlag(ArrayRef<scf::ForOp> loops, Operation *user,
                               function_ref<Expr(Emitter &, scf::ForOp)> emitCondition) {
  assert(!loops.empty() && "a flag needs at least one loop");
  Emitter emitter(user);
  Expr flag;
  for (scf::ForOp loop : loops) {
    Emitter boundEmitter(loop);
    Expr start = boundEmitter(loop.getLowerBound()), end = boundEmitter(loop.getUpperBound());
    loop.setUpperBound(max(end, start + 1));
    flag = flag & emitCondition(emitter, loop);
  }
  return flag;
}

static Expr emitIsFirstIteration(Emitter &emitter, scf::ForOp loop) {
  return emitEqual(emitter(loop.getInductionVar()), emitter(loop.getLowerBound()));
}

static Expr emitIsLastIteration(Emitter &emitter, scf::ForOp loop) {
  return emitter(loop.getInductionVar()) + emitter(loop.getStep()) >= emitter(loop.getUpperBound());
}

/// Replaces an initial accumulator of zeros with an undefined one that the first iteration ignores.
static void fuseZeroing(MatmulAccumulation &accumulation) {
  if (accumulation.loops.empty() || !isZeroSplat(accumulation.init->get()))
    return;
  auto zeros = accumulation.init->get().getDefiningOp<SplatOp>();
  OpBuilder builder(zeros);
  accumulation.init->set(
      EmptyOp::create(builder, zeros.getLoc(), zeros.getType(), zeros.getExtents()));
  accumulation.first.getIsFirstMutable().assign(
      emitIterationFlag(accumulation.loops, accumulation.first, emitIsFirstIteration));
}

/// Makes `map` yield `accumulatorType`, as an epilogue must because it runs in place. A final
/// conversion moves into a new map. Fails without changing the IR if the type differs otherwise.
static LogicalResult splitFinalConversion(MapOp map, Type accumulatorType) {
  auto yield = cast<YieldOp>(map.getBody()->getTerminator());
  if (yield.getValue().getType() == accumulatorType)
    return success();
  auto conversion = yield.getValue().getDefiningOp<ElementwiseOp>();
  if (!conversion || conversion->getNumOperands() != 1)
    return failure();
  Value unconverted = conversion.getOperand(0);
  if (unconverted.getType() != accumulatorType || isa<BlockArgument>(unconverted))
    return failure();

  Location location = conversion.getLoc();
  OpBuilder builder(map->getNextNode());
  auto conversionMap =
      MapOp::create(builder, location, map.getResult().getType(), ValueRange(), map.getFused());
  map->replaceAllUsesWith(conversionMap);
  map.setFused(false);
  map.getResult().setType(TileType::get(getShape(map.getResult()), accumulatorType));
  conversionMap.getInputsMutable().append(map.getResult());
  yield->setOperand(0, unconverted);
  Block *body = builder.createBlock(&conversionMap.getRegion(), {}, accumulatorType, location);
  conversion->moveBefore(body, body->end());
  conversion->setOperand(0, body->getArgument(0));
  YieldOp::create(builder, location, conversion);
  return success();
}

/// Makes the map that owns `use` the epilogue of `accumulation`, whose result `use` reads.
static void moveMapIntoEpilogue(MatmulAccumulation &accumulation, OpOperand &use) {
  auto map = cast<MapOp>(use.getOwner());
  // The accumulator is the first argument of an epilogue, and is not among its inputs.
  Block *body = map.getBody();
  unsigned inputIndex = use.getOperandNumber();
  Value element = body->insertArgument(0u, getElementTypeOrSelf(use.get()), map.getLoc());
  body->getArgument(inputIndex + 1).replaceAllUsesWith(element);
  body->eraseArgument(inputIndex + 1);
  map->eraseOperand(inputIndex);

  MatmulOp matmul = accumulation.last;
  matmul.setFusedEpilogue(formatFusedFunctions(map));
  matmul.getEpilogueInputsMutable().assign(map.getInputs());
  matmul.getEpilogue().takeBody(map.getRegion());
  if (!accumulation.loops.empty())
    matmul.getIsLastMutable().assign(
        emitIterationFlag(accumulation.loops, matmul, emitIsLastIteration));
  map.getResult().replaceAllUsesWith(accumulation.result);
  map.erase();
}

/// Fuses the map that uses the result of `accumulation`, or emits a remark with the obstacle.
static void fuseEpilogue(MatmulAccumulation &accumulation) {
  auto reportNotFused = [&](StringRef reason) {
    emitMissedRemark(accumulation.last, "EpilogueNotFused")
        << "no epilogue fused into the matmul: " << RemarkArgument("reason", reason);
  };
  if (!accumulation.result.hasOneUse())
    return reportNotFused("its result has more than one use");
  OpOperand &use = *accumulation.result.use_begin();
  auto map = dyn_cast<MapOp>(use.getOwner());
  if (!map)
    return;
  if (map->getBlock() != accumulation.getRoot()->getBlock())
    return reportNotFused("its result is used inside another loop or branch");
  if (!map.getOps<GatherOp>().empty() || !map.getOps<ScatterOp>().empty())
    return reportNotFused("the epilogue contains a gather or a scatter");
  SetVector<Value> otherInputs = collectUsedValues(map);
  otherInputs.remove(accumulation.result);
  if (failed(hoistDefinitionsAbove(otherInputs.getArrayRef(), accumulation.getRoot())))
    return reportNotFused("another input of the epilogue cannot be computed before the matmul");
  if (failed(splitFinalConversion(map, getElementTypeOrSelf(accumulation.result))))
    return reportNotFused("the epilogue changes the element type");

  moveMapIntoEpilogue(accumulation, use);
  emitPassedRemark(accumulation.last, "FusedEpilogue")
      << "epilogue fused into the matmul: "
      << RemarkArgument("functions", *accumulation.last.getFusedEpilogue());
}

namespace {
struct FuseEpilogue : tile::impl::FuseEpilogueBase<FuseEpilogue> {
  void runOnOperation() override {
    if (!isFusionEnabled(getOperation()))
      return;
    SmallVector<MatmulAccumulation> accumulations;
    getOperation().walk([&](MatmulOp op) {
      if (!op.getFusedEpilogue() && isLastInSequence(op))
        accumulations.push_back(findAccumulation(op));
    });
    // Fusing an epilogue may reallocate the operands of a matmul, to which an `init` points.
    llvm::for_each(accumulations, fuseZeroing);
    llvm::for_each(accumulations, fuseEpilogue);
  }
};
} // namespace
