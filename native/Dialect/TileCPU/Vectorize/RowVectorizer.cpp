#include "Dialect/TileCPU/Vectorize/RowVectorizer.h"

using namespace tile;

/// From this many elements on, a stencil's row gains more from aligned stores than the masked
/// prologue costs.
static constexpr int64_t kMinAlignedRowLength = 256;
/// Non-temporal stores require, and alignment benefits, vectors of at least this many bits.
static constexpr int64_t kMinAlignedVectorBits = 128;
/// Data that is prefetched more than this many bytes ahead may leave the L2 cache before its use.
static constexpr int64_t kMaxPrefetchBytes = 192 << 10;
/// The distance, in elements, of a prefetch within the current row. It covers the DRAM latency.
static constexpr int64_t kRowPrefetchDistance = 1024;

/// Returns the distance from an element of `view` to the same element of the tile that most likely
/// follows, which starts where the outermost dimension of `view` ends. If that is too far, returns
/// `kRowPrefetchDistance`.
static Expr emitPrefetchDistance(const View &view, unsigned axis) {
  Expr tileDistance = view.extents[axis] * view.strides[axis];
  for (auto [stride, extent] : llvm::zip_equal(view.strides, view.extents))
    tileDistance = max(tileDistance, stride * extent);
  int64_t maxDistance =
      kMaxPrefetchBytes * CHAR_BIT / view.getElementType().getIntOrFloatBitWidth();
  return select(tileDistance <= maxDistance, tileDistance, kRowPrefetchDistance);
}

RowVectorizer::RowVectorizer(Emitter &emitter, const LoopNest &nest, const Exprs &indices,
                             unsigned axis)
    : emitter(emitter), nest(nest), values(emitter, shiftedLoads),
      gatherScatter(emitter, values, shiftedLoads) {
  assert(indices.size() == nest.extents.size() && "expected one index per loop");
  for (auto [input, element] : llvm::zip(nest.inputs, nest.body->getArguments())) {
    if (element.use_empty())
      continue;
    StridedRow row = StridedRow::fromView(input.view, indices, axis);
    values.addInput(element, row);
    if (input.shouldPrefetch && row.stride.isConstant(1))
      prefetchStreams.push_back({row, emitPrefetchDistance(input.view, axis)});
  }
  for (const LoopNest::Output &output : nest.outputs)
    outputRows.push_back(StridedRow::fromView(output.view, indices, axis));
  for (Operation &op : nest.body->without_terminator())
    if (&op != nest.combiner)
      classifyBodyOp(op, indices, axis);
  std::tie(interiorStart, interiorEnd) = gatherScatter.emitInteriorBounds();
  if (nest.shouldPrefetchGathers)
    addGatherPrefetchStreams();
}

void RowVectorizer::classifyBodyOp(Operation &op, const Exprs &indices, unsigned axis) {
  TypeSwitch<Operation *>(&op)
      .Case([&](linalg::IndexOp index) {
        Expr start = nest.starts[index.getDim()] + indices[index.getDim()];
        if (index.getDim() == axis)
          values.addLinear(index, {start, emitter.emitIndex(1)});
        else
          values.addUniform(index, start);
      })
      .Case<GatherOp, ScatterOp>([&](auto access) {
        gatherScatter.addAccess(access);
        values.addVarying(op.getResults());
        varyingOps.push_back(&op);
      })
      .Default([&](Operation *) {
        if (values.classifyOp(op))
          varyingOps.push_back(&op);
      });
}

/// Of the rows that a stencil reads from one tensor, only the one at the highest address has not
/// been read by an earlier row of the nest, so only that one is prefetched.
void RowVectorizer::addGatherPrefetchStreams() {
  llvm::MapVector<Value, StridedRow> leadingRows;
  for (GatherOp op : nest.body->getOps<GatherOp>()) {
    std::optional<StridedRow> row = getInteriorRow(op);
    if (!row || !row->stride.isConstant(1) || row->buffer.getDefiningOp<memref::AllocOp>())
      continue;
    StridedRow &leadingRow = leadingRows.try_emplace(op.getSource(), *row).first->second;
    leadingRow.offset = max(leadingRow.offset, row->offset);
  }
  for (const StridedRow &row : llvm::make_second_range(leadingRows))
    prefetchStreams.push_back({row, emitter.emitIndex(kRowPrefetchDistance)});
}

bool RowVectorizer::groupShiftedLoads(int64_t lanes) {
  for (Value element : nest.body->getArguments())
    if (std::optional<StridedRow> row = values.getInputRow(element))
      shiftedLoads.addRow(*row, lanes);
  for (GatherOp op : nest.body->getOps<GatherOp>())
    if (std::optional<StridedRow> row = getInteriorRow(op); row && !op.getMask())
      shiftedLoads.addRow(*row, lanes);
  return shiftedLoads.hasShiftedRows();
}

VectorLoop RowVectorizer::createVectorLoop(Expr start, Expr end, int64_t lanes,
                                           int64_t unmaskedLanes) {
  VectorLoop loop{start, end, lanes, unmaskedLanes, interiorStart, interiorEnd};
  auto createAlignedLoop = [&](Expr alignmentOffset, Expr alignment) {
    loop.alignmentOffset = alignmentOffset;
    loop.alignment = emitter.emitIndex(alignment);
    return loop;
  };

  // Non-temporal stores have the highest priority, since they require alignment. A reduction is
  // never aligned to an address, which would make the order of its terms nondeterministic.
  const StridedRow *firstAlignableRow = nullptr;
  for (auto [output, row] : llvm::zip_equal(nest.outputs, outputRows)) {
    Type elementType = output.view.getElementType();
    if (nest.reductionOutput || output.view.isScratch() || !row.stride.isConstant(1) ||
        lanes * elementType.getIntOrFloatBitWidth() < kMinAlignedVectorBits)
      continue;
    if (output.isNonTemporal) {
      nonTemporalRow = &row;
      return createAlignedLoop(row.emitAddressInElements(0), getElementsPerCacheLine(elementType));
    }
    if (!firstAlignableRow)
      firstAlignableRow = &row;
  }

  // Aligned sub-vectors of a floor-divided index with large groups are single broadcasts.
  for (GatherOp op : nest.body->getOps<GatherOp>()) {
    std::optional<FloorDivIndex> index = gatherScatter.getFloorDivIndex(op);
    if (index && index->getGroupSize() > FloorDivIndex::kMaxShuffledGroupSize) {
      gatherScatter.setAlignedFloorDivStart(index->start);
      return createAlignedLoop(index->start, FloorDivIndex::kSubVectorLanes);
    }
  }

  // A stencil is bound by memory accesses that cross cache lines.
  if (!firstAlignableRow || !shiftedLoads.hasShiftedRows())
    return loop;
  Expr lineLength =
      emitter.emitIndex(getElementsPerCacheLine(getElementTypeOrSelf(firstAlignableRow->buffer)));
  Expr address = firstAlignableRow->emitAddressInElements(0);
  return createAlignedLoop(address, select(end >= kMinAlignedRowLength, lineLength, 1));
}

Exprs RowVectorizer::emitOutputVectors(const VectorSlice &slice, bool isInterior,
                                       DenseMap<Value, Expr> inputVectors) {
  values.beginSlice(slice, std::move(inputVectors));
  for (Operation *op : varyingOps) {
    if (auto gather = dyn_cast<GatherOp>(op))
      values.setVector(gather, gatherScatter.emitLoad(gather, isInterior));
    else if (auto scatter = dyn_cast<ScatterOp>(op))
      gatherScatter.emitStore(scatter, isInterior);
    else
      values.emitVectorOp(*op);
  }
  return llvm::map_to_vector(nest.outputs, [&](const LoopNest::Output &output) {
    return values.getOrEmitVector(output.result);
  });
}

Expr RowVectorizer::emitSlice(const VectorSlice &slice, bool isInterior) {
  // All loads precede the stores, because an output may be the same memory as an input.
  Exprs results = emitOutputVectors(slice, isInterior, DenseMap<Value, Expr>());
  Expr reductionTerm =
      nest.reductionOutput ? values.getOrEmitVector(nest.reductionOutput->result) : Expr();
  for (auto [row, result] : llvm::zip_equal(outputRows, results)) {
    if (&row == nonTemporalRow && !slice.mask)
      row.storeNonTemporal(result, slice.index);
    else
      row.store(result, slice);
  }
  if (!slice.mask)
    emitPrefetches(slice);
  return reductionTerm;
}

void RowVectorizer::emitPrefetches(const VectorSlice &slice) const {
  for (auto [row, distance] : prefetchStreams) {
    int64_t lineLength = getElementsPerCacheLine(getElementTypeOrSelf(row.buffer));
    for (int64_t lane = 0; lane < slice.lanes; lane += lineLength)
      emitPrefetch(row.buffer, row.offset + distance + slice.index + lane);
  }
}
