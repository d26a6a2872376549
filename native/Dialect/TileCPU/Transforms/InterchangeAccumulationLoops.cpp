// Interchanges each accumulation loop (see AccumulationLoops.h) with the loops over the elements of
// its tiles, and vectorizes those. A register tile of each accumulator is then loaded and stored
// once for all iterations, as in a matmul's micro-kernel.
//
//   scf.for %tap {                                scf.for %row step %c4 {
//     linalg.generic ins(%x, %w) outs(%acc)  =>     scf.for %column step %c64 {
//   }                                                 %acc:4 = scf.for %tap iter_args(...)
//                                                 } }

#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileCPU/Vectorize/AccumulationLoops.h"
#include "Dialect/TileCPU/Vectorize/CostModel.h"
#include "Dialect/TileCPU/Vectorize/RowVectorizer.h"

namespace tile {
#define GEN_PASS_DEF_INTERCHANGEACCUMULATIONLOOPS
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

/// The loop's body is repeated for each vector of the register tile, up to this many instructions.
/// That bounds compile time, and keeps the loop within the CPU's micro-op cache.
static constexpr int64_t kMaxUnrolledCost = 512;
/// The largest register tile, in rows and in vectors per row. Larger ones waste more work at the
/// edges of a tile than they save in loads.
static constexpr int64_t kMaxRegisterTileRows = 4, kMaxRegisterTileVectors = 8;
/// A cancellation check splits its basic block, so an innermost loop has one only once in this many
/// iterations, which take well under a millisecond for each vector.
static constexpr int64_t kIterationsPerCancellationCheck = 1 << 16;

namespace {
/// The elements of each accumulator that are in registers together.
struct AccumulatorTileShape {
  int64_t vectorAxis;
  /// The axis along which the rows follow each other, or -1 if there is only one row.
  int64_t rowAxis = -1;
  int64_t rowCount = 1;
  /// The row length in masked and in unmasked iterations (see VectorLoop.h).
  int64_t lanes = INT64_MAX, unmaskedLanes = 1;
};

class LoopInterchanger {
public:
  explicit LoopInterchanger(const AccumulationLoop &accumulation)
      : emitter(accumulation.loop), accumulation(accumulation),
        extents(emitter.wrapValues(accumulation.extents)) {
    scf::ForOp loop = accumulation.loop;
    for (Value tile : accumulation.updatedTiles)
      if (loop.isDefinedOutsideOfLoop(tile))
        accumulators.push_back({tile, View::fromMemRef(emitter, tile)});
    assert(!accumulators.empty() && "an accumulation loop updates a tile that outlives it");
  }

  /// Chooses the register tile. Fails unless all accumulators are contiguous along one axis, and
  /// all inputs can be loaded along it without a gather.
  LogicalResult chooseShape(const CpuSubtarget &subtarget) {
    int64_t axis = shape.vectorAxis = findLongContiguousAxis(accumulators.front().view);
    // The registers that one vector of every accumulator occupies. Lanes are counted in f32.
    int64_t registersPerVector = 0;
    for (const Accumulator &accumulator : accumulators) {
      if (axis < 0 || findLongContiguousAxis(accumulator.view) != axis)
        return failure();
      registersPerVector += accumulator.view.getElementType().getIntOrFloatBitWidth() == 64 ? 2 : 1;
    }
    int64_t cost = 0;
    for (linalg::GenericOp op : accumulation.genericOps) {
      Emitter opEmitter(op);
      LoopNest nest = LoopNest::fromGeneric(opEmitter, op);
      for (const LoopNest::Input &input : nest.inputs) {
        int64_t stride = input.view.strides[axis].getConstant().value_or(INT64_MAX);
        if (std::abs(stride) > kMaxUnvectorizedExtent)
          return failure();
        updateRowAxis(input.view);
      }
      shape.lanes = std::min(shape.lanes, chooseLaneCount(subtarget, nest, axis));
      cost += estimateCost(*nest.body);
    }

    // Two thirds of a matmul's accumulator registers, since the body needs more temporaries.
    int64_t registerBudget = subtarget.registerTileRows * subtarget.registerTileVectors * 2 / 3;
    auto clampToPowerOfTwo = [](int64_t count, int64_t maxCount) {
      return static_cast<int64_t>(
          std::bit_floor<uint64_t>(std::clamp<int64_t>(count, 1, maxCount)));
    };
    int64_t vectorCount = clampToPowerOfTwo(
        kMaxUnrolledCost / cost, std::max<int64_t>(registerBudget / registersPerVector, 1));
    if (shape.rowAxis >= 0)
      shape.rowCount = std::min(
          {vectorCount, kMaxRegisterTileRows, extents[shape.rowAxis].getStaticUpperBound()});
    shape.unmaskedLanes =
        shape.lanes * clampToPowerOfTwo(vectorCount / shape.rowCount, kMaxRegisterTileVectors);
    return success();
  }

  /// Replaces the loop. `chooseShape` must have succeeded.
  void rewriteLoop() {
    auto [vectorAxis, rowAxis, rowCount, lanes, unmaskedLanes] = shape;
    emitPassedRemark(accumulation.loop, "InterchangedLoop")
        << "accumulation loop interchanged, with a register tile of "
        << RemarkArgument("rows", rowCount) << " x " << RemarkArgument("columns", unmaskedLanes);
    Exprs tripCounts = extents;
    if (rowAxis >= 0)
      tripCounts[rowAxis] = (extents[rowAxis] + (rowCount - 1)) / rowCount;
    emitLoopsExcept(emitter, tripCounts, vectorAxis, [&](const Exprs &indices) {
      // Rows past the end are clamped, and recompute the last row.
      rowStarts.assign(rowCount, indices);
      if (rowAxis >= 0)
        for (int64_t row : llvm::seq(rowCount))
          rowStarts[row][rowAxis] = min(indices[rowAxis] * rowCount + row, extents[rowAxis] - 1);
      VectorLoop loop{emitter.emitIndex(0), extents[vectorAxis], lanes, unmaskedLanes};
      loop.emit([&](const VectorSlice &columns) { emitRegisterTile(columns); });
    });
    accumulation.loop->erase();
  }

private:
  /// An updated tile that is defined outside the loop.
  struct Accumulator {
    Value tile;
    View view;
  };

  /// Several rows in a register tile are profitable if they share the loads of `input`, or if one
  /// row is too short to fill the registers.
  void updateRowAxis(const View &input) {
    bool areRowsShort = extents[shape.vectorAxis].getStaticUpperBound() <= kMaxShortRowLength;
    bool isVectorLoad = !input.strides[shape.vectorAxis].isConstant(0);
    for (int64_t axis : llvm::seq(std::ssize(extents)))
      if (axis != shape.vectorAxis && extents[axis].getStaticUpperBound() > 1 &&
          (areRowsShort || (isVectorLoad && input.strides[axis].isConstant(0))))
        shape.rowAxis = axis;
  }

  /// Returns the entry for `row` of `tile` in `registers`, which lists the rows of each updated
  /// tile consecutively.
  Expr &getRegister(Exprs &registers, Value tile, size_t row) const {
    ArrayRef<Value> tiles = accumulation.updatedTiles.getArrayRef();
    return registers[(llvm::find(tiles, tile) - tiles.begin()) * shape.rowCount + row];
  }

  /// Loads `columns` of the rows at `rowStarts`, runs the whole loop on them, and stores them.
  void emitRegisterTile(const VectorSlice &columns) {
    slice = columns;
    mapping.clear();
    // A temporary tile is written before it is read, so its initial value is arbitrary.
    Exprs registers;
    for (Value tile : accumulation.updatedTiles) {
      auto type = VectorType::get(slice.lanes, getElementTypeOrSelf(tile));
      registers.append(shape.rowCount, emitter.materialize(0, type));
    }
    for (const auto &[tile, view] : accumulators)
      for (auto [row, indices] : llvm::enumerate(rowStarts))
        getRegister(registers, tile, row) =
            StridedRow::fromView(view, indices, shape.vectorAxis).load(slice);
    registers = cloneLoop(accumulation.loop, registers);
    for (const auto &[tile, view] : accumulators)
      for (auto [row, indices] : llvm::enumerate(rowStarts))
        StridedRow::fromView(view, indices, shape.vectorAxis)
            .store(getRegister(registers, tile, row), slice);
  }

  /// Emits a copy of `loop` that carries `registers`, and returns their final values.
  Exprs cloneLoop(scf::ForOp loop, const Exprs &registers) {
    auto lookup = [&](Value value) { return emitter(mapping.lookupOrDefault(value)); };
    Expr start = lookup(loop.getLowerBound()), end = lookup(loop.getUpperBound());
    Expr step = lookup(loop.getStep());
    auto emitIteration = [&](Expr index, const Exprs &iterArgs) {
      return cloneLoopBody(loop, index, iterArgs);
    };
    bool isInnermost = loop.getOps<scf::ForOp>().empty();
    Expr checkStep = step * (isInnermost ? kIterationsPerCancellationCheck : 1);
    return emitter.emitFor(
        start, end, checkStep, registers, [&](Expr index, const Exprs &iterArgs) {
          CheckCancelledOp::create(emitter);
          if (!isInnermost)
            return emitIteration(index, iterArgs);
          return emitter.emitFor(index, min(index + checkStep, end), step, iterArgs, emitIteration);
        });
  }

  Exprs cloneLoopBody(scf::ForOp loop, Expr index, Exprs registers) {
    mapping.map(loop.getInductionVar(), Value(index));
    for (Operation &op : loop.getBody()->without_terminator()) {
      if (auto nestedLoop = dyn_cast<scf::ForOp>(op))
        registers = cloneLoop(nestedLoop, registers);
      else if (auto generic = dyn_cast<linalg::GenericOp>(op))
        emitRegisterUpdate(generic, registers);
      else if (!isa<CheckCancelledOp>(op))
        emitter.clone(op, mapping);
    }
    return registers;
  }

  /// Emits the body of `op` for each row, with `registers` in place of the updated tiles.
  void emitRegisterUpdate(linalg::GenericOp op, Exprs &registers) {
    // A temporary clone applies `mapping` to the operands and to the values that the body captures.
    auto clone = cast<linalg::GenericOp>(emitter.clone(*op, mapping));
    LoopNest nest = LoopNest::fromGeneric(emitter, clone);
    for (auto [row, indices] : llvm::enumerate(rowStarts)) {
      DenseMap<Value, Expr> inputVectors;
      for (auto [input, element] : llvm::zip(op.getInputs(), nest.body->getArguments()))
        if (accumulation.updatedTiles.contains(input))
          inputVectors[element] = getRegister(registers, input, row);
      RowVectorizer vectorizer(emitter, nest, indices, shape.vectorAxis);
      vectorizer.groupShiftedLoads(shape.lanes);
      Exprs results =
          vectorizer.emitOutputVectors(slice, /*isInterior=*/false, std::move(inputVectors));
      for (auto [tile, result] : llvm::zip_equal(op.getOutputs(), results))
        getRegister(registers, tile, row) = result;
    }
    clone.erase();
  }

  Emitter emitter;
  const AccumulationLoop &accumulation;
  Exprs extents;
  SmallVector<Accumulator, 2> accumulators;
  AccumulatorTileShape shape = {};

  /// The register tile that is being emitted: the loop indices of each row, and its columns.
  SmallVector<Exprs> rowStarts;
  VectorSlice slice = {};
  /// From the values in the original loop to those in the copy for that register tile.
  IRMapping mapping;
};

struct InterchangeAccumulationLoops
    : tile::impl::InterchangeAccumulationLoopsBase<InterchangeAccumulationLoops> {
  void runOnOperation() override {
    forEachAccumulationLoop(getOperation(), [](AccumulationLoop &accumulation) {
      // Padding and bounds checks are cheap only when they are amortized over a whole row.
      auto hasBoundsTests = [](GatherOp op) { return op.getPaddingMode() || op.getCheckId(); };
      if (llvm::any_of(accumulation.gathers, hasBoundsTests))
        return;
      LoopInterchanger interchanger(accumulation);
      if (succeeded(interchanger.chooseShape(CpuSubtarget::get(accumulation.loop))))
        interchanger.rewriteLoop();
    });
  }
};
} // namespace
