#include "Conversion/TileToTileGPU/LayoutAssignment.h"
#include "Analysis/Divisibility.h"
#include "Conversion/TileToTileGPU/MatmulLowering.h"
#include "Dialect/Tile/Utils/Contiguity.h"
#include "Dialect/TileGPU/Utils/DeviceKernel.h"

#include <map>

using namespace tile;
using namespace tile::simt;

namespace {
/// A tile that is loaded from or stored to a tensor with unit stride along `axis`.
struct ContiguousAccess {
  Value tile;
  int64_t axis;
  bool isStore;
};

/// `destination` needs no conversion if its layout is the source's layout projected to `axes`.
struct PropagationEdge {
  Value destination;
  SmallVector<int64_t> axes;
};

class LayoutAssignment {
public:
  explicit LayoutAssignment(func::FuncOp deviceKernel) : threadCount(getThreadCount(deviceKernel)) {
    deviceKernel.walk([&](Operation *op) { visitOp(op); });
  }

  DenseMap<Value, LinearLayout> run() && {
    for (MatmulOp matmul : matmuls)
      propagateLayout(matmul, computeAccumulatorLayout(matmul));

    // Large tiles come first, since projection derives small layouts from large ones. Among tiles
    // of one size, stores precede loads, since an uncoalesced load can go through shared memory.
    std::multimap<int64_t, Value, std::greater<>> candidatesBySize;
    auto addCandidate = [&](Value tile) {
      candidatesBySize.emplace(countCoordinateBits(getShape(tile)), tile);
    };
    for (bool isStore : {true, false})
      for (const ContiguousAccess &access : accesses)
        if (access.isStore == isStore)
          addCandidate(access.tile);
    llvm::for_each(tiles, addCandidate);
    for (Value tile : llvm::make_second_range(candidatesBySize))
      if (!layouts.contains(tile))
        propagateLayout(tile, chooseCoalescedLayout(tile));
    return std::move(layouts);
  }

private:
  void addEdge(Value source, Value destination, ArrayRef<int64_t> axes) {
    // A splat or iota costs the same in every layout, so it must not connect its users.
    if (isTile(source) && isTile(destination) &&
        !isa_and_present<SplatOp, IotaOp>(source.getDefiningOp()))
      propagationEdges[source].push_back({destination, llvm::to_vector(axes)});
  }

  void addEquality(Value lhs, Value rhs) {
    auto allAxes = llvm::to_vector(llvm::seq<int64_t>(std::ssize(getShape(lhs))));
    addEdge(lhs, rhs, allAxes);
    addEdge(rhs, lhs, allAxes);
  }

  /// Connects each result of the scf op `op` to its initial value, block arguments and yielded
  /// values.
  void addCarriedValueEqualities(Operation *op) {
    ValueRange results = op->getResults();
    // The carried values follow any bounds, induction variable or condition.
    auto addEqualities = [&](ValueRange values) {
      for (auto [value, result] : llvm::zip(values.take_back(results.size()), results))
        addEquality(value, result);
    };
    if (!isa<scf::IfOp>(op))
      addEqualities(op->getOperands());
    for (Region &region : op->getRegions()) {
      for (Block &block : region) {
        addEqualities(block.getArguments());
        addEqualities(block.getTerminator()->getOperands());
      }
    }
  }

  template <typename Op> void recordContiguousAccess(Op op, Value tile, Value tensor) {
    if (isTile(tensor))
      return;
    for (auto [axis, dim] : llvm::enumerate(op.getDims()))
      if (isContiguousDim(tensor, dim) && matchPattern(op.getStrides()[axis], m_One()) &&
          getShape(tile)[axis] != 1)
        return accesses.push_back({tile, static_cast<int64_t>(axis), isa<StoreOp>(op)});
  }

  void visitOp(Operation *op) {
    llvm::append_range(tiles, llvm::make_filter_range(op->getResults(), isTile));
    TypeSwitch<Operation *>(op)
        .Case([&](LoadOp load) { recordContiguousAccess(load, load, load.getSource()); })
        .Case([&](StoreOp store) {
          recordContiguousAccess(store, store.getValue(), store.getTensor());
        })
        .Case([&](CopyOp copy) { addEquality(copy.getSource(), copy.getResult()); })
        .Case([&](MapOp map) {
          for (Value input : map.getInputs())
            addEquality(input, getLayoutAnchor(map));
        })
        .Case([&](BroadcastOp broadcast) {
          Value source = broadcast.getSource();
          addEdge(broadcast, source, invertAxes(broadcast.getAxes(), getShape(source).size()));
          if (!broadcast.hasRepeatedElements())
            addEdge(source, broadcast, broadcast.getAxes());
        })
        .Case([&](ReduceOp reduce) { addEdge(reduce.getSource(), reduce, reduce.getKeptAxes()); })
        .Case([&](MatmulOp matmul) {
          matmuls.push_back(matmul);
          if (matmul.getInit())
            addEquality(matmul.getInit(), matmul.getResult());
        })
        .Case<scf::ForOp, scf::WhileOp, scf::IfOp>(
            [&](Operation *) { addCarriedValueEqualities(op); });
  }

  /// Assigns `layout` to `anchor`, unless it has one, and propagates it breadth-first to the tiles
  /// that have none.
  void propagateLayout(Value anchor, const LinearLayout &layout) {
    SmallVector<Value> worklist;
    if (layouts.try_emplace(anchor, layout).second)
      worklist.push_back(anchor);
    for (size_t index = 0; index < worklist.size(); ++index) {
      Value source = worklist[index];
      LinearLayout sourceLayout = layouts[source];
      for (auto &[destination, axes] : propagationEdges[source])
        if (layouts.try_emplace(destination, sourceLayout.project(axes)).second)
          worklist.push_back(destination);
    }
  }

  /// Returns a blocked layout along the axis on which `tile` is accessed contiguously, or else the
  /// last. Its vector width is the largest that any access with the same shape and axis can use.
  LinearLayout chooseCoalescedLayout(Value tile) {
    ArrayRef<int64_t> maxShape = getShape(tile);
    const auto *tileAccess = llvm::find_if(
        accesses, [&](const ContiguousAccess &access) { return access.tile == tile; });
    int64_t axis = tileAccess != accesses.end() ? tileAccess->axis : std::ssize(maxShape) - 1;
    int64_t vectorWidth = 1;
    for (const ContiguousAccess &access : accesses) {
      if (access.axis != axis || getShape(access.tile) != maxShape)
        continue;
      int64_t maxWidth = kMaxAccessBytes / getStorageBytes(getElementTypeOrSelf(access.tile));
      int64_t extentDivisor = getKnownDivisor(getTileExtent(access.tile, axis));
      vectorWidth = std::max(vectorWidth, std::min(maxWidth, extentDivisor));
    }
    return LinearLayout::createBlocked(maxShape, axis, vectorWidth, threadCount);
  }

  int64_t threadCount;
  SmallVector<Value> tiles;
  SmallVector<MatmulOp> matmuls;
  SmallVector<ContiguousAccess> accesses;
  DenseMap<Value, SmallVector<PropagationEdge>> propagationEdges;
  DenseMap<Value, LinearLayout> layouts;
};
} // namespace

Value simt::getLayoutAnchor(MapOp map) {
  if (map.getResult())
    return map.getResult();
  // Splats, iotas and broadcasts are cheap in every layout, so any other input is preferred.
  auto input = llvm::find_if(map.getInputs(), [](Value tile) {
    return !isa_and_present<SplatOp, IotaOp, BroadcastOp>(tile.getDefiningOp());
  });
  return input == map.getInputs().end() ? map.getInputs().front() : *input;
}

DenseMap<Value, LinearLayout> simt::assignLayouts(func::FuncOp deviceKernel) {
  return LayoutAssignment(deviceKernel).run();
}
