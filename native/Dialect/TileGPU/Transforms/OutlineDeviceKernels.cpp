// Splits a kernel into device kernels, since the end of a launch is the only barrier across thread
// blocks. Each grid becomes a device kernel with one thread block per program instance. The code
// between grids runs on one thread block, and the loops and branches around grids become the edges
// of a launch graph, which the host traverses. Device kernel 0 computes the launch parameters.
//
//   func.func @f(%x) {              func.func @f_0 { tile_gpu.write_status %instance_count }
//     %max = tile.reduce ...   =>   func.func @f_1 { tile.store (tile.reduce ...), %slot }
//     tile.grid { use %max }        func.func @f_2 {tile_gpu.is_grid} { use (tile.load %slot) }
//   }
//
// Cheap values are rematerialized in the device kernels that use them, and empty device kernels are
// removed, so most calls need one launch.

#include "Dialect/TileGPU/Transforms/Passes.h"
#include "Dialect/TileGPU/Transforms/Workspace.h"

#include <deque>

namespace tile {
#define GEN_PASS_DEF_OUTLINEDEVICEKERNELS
#include "tablegen/TileGPU/Passes.h.inc"
} // namespace tile

using namespace tile;
using namespace tile::simt;

/// Appends the workspace, the scratch buffer and the first program ID, as in CudaAbi.h.
static void appendImplicitArguments(func::FuncOp kernel) {
  Builder builder(kernel);
  Type byteBuffer = MemRefType::get(ShapedType::kDynamic, builder.getI8Type());
  for (Type type : {byteBuffer, byteBuffer, Type(builder.getIndexType())})
    (void)kernel.insertArgument(kernel.getNumArguments(), type, {}, kernel.getLoc());
}

/// An assertion that is constantly true would prevent the removal of an otherwise empty device
/// kernel.
static void eraseTrivialAssertions(func::FuncOp kernel) {
  kernel.walk([](AssertOp assertion) {
    if (matchPattern(assertion.getCondition(), m_One()))
      assertion.erase();
  });
}

namespace {
/// A node of the launch graph.
struct LaunchNode {
  func::FuncOp deviceKernel;
  LaunchNode *successor = nullptr, *falseSuccessor = nullptr;
  /// For a grid: its number of program instances, and the node that computes that number.
  Value instanceCount = {};
  LaunchNode *instanceCountProducer = nullptr;
  /// The index of the device kernel in the module, or -1 if it is removed.
  int64_t index = -1;

  bool isGrid() const { return instanceCountProducer != nullptr; }
  Operation *getTerminator() { return deviceKernel.front().getTerminator(); }
  bool isEmpty() { return !isGrid() && deviceKernel.front().without_terminator().empty(); }
};

class KernelOutliner {
public:
  explicit KernelOutliner(func::FuncOp kernel)
      : kernel(kernel), emitter(kernel), workspace(emitter, kernel) {}

  /// Replaces the kernel with its device kernels.
  void run() {
    launchParameterNode = createNode();
    startNode(launchParameterNode->successor);
    outlineBlock(kernel.front());

    // A count's field in the status buffer depends on its grid's index, which is assigned last.
    SmallVector<std::pair<LaunchNode *, WriteStatusOp>> countWrites;
    for (LaunchNode &node : nodes)
      if (node.isGrid())
        countWrites.emplace_back(
            &node, emitStatusWrite(*node.instanceCountProducer, node.instanceCount, /*field=*/0));

    // Dead ops are erased before the import so that they cause no spills, and after it because
    // rematerialization leaves the original ops unused.
    eraseDeadOpsInAllNodes();
    workspace.importAllOperands(
        llvm::map_to_vector(nodes, [](LaunchNode &node) { return node.deviceKernel; }));
    workspace.importOperands(emitStatusWrite(*launchParameterNode, workspace.getAllocatedBytes(),
                                             cuda::kWorkspaceBytes));
    StringRef kernelName = kernel.getName();
    kernel.erase();
    eraseDeadOpsInAllNodes();

    finalizeLaunchGraph(kernelName);
    for (auto [node, countWrite] : countWrites)
      countWrite.setField(cuda::getInstanceCountField(node->index));
  }

private:
  /// Creates an empty device kernel with the signature and attributes of the source kernel.
  LaunchNode *createNode() {
    emitter.setInsertionPoint(kernel);
    auto deviceKernel = cast<func::FuncOp>(emitter.cloneWithoutRegions(*kernel));
    emitter.setInsertionPointToEnd(deviceKernel.addEntryBlock());
    func::ReturnOp::create(emitter);
    nodes.push_back({deviceKernel});
    return &nodes.back();
  }

  /// Makes `node` the current node, and moves the insertion point to its end.
  void setCurrentNode(LaunchNode *node) {
    currentNode = node;
    emitter.setInsertionPoint(node->getTerminator());
  }

  /// Creates a node, points `edge` to it, and makes it the current node.
  LaunchNode *startNode(LaunchNode *&edge) {
    edge = createNode();
    setCurrentNode(edge);
    return edge;
  }

  WriteStatusOp emitStatusWrite(LaunchNode &node, Value value, int64_t field) {
    emitter.setInsertionPoint(node.getTerminator());
    return WriteStatusOp::create(emitter, value, field);
  }

  /// Ends the current node with a branch on `condition`, and returns that node.
  LaunchNode *emitBranch(Value condition) {
    setCurrentNode(currentNode);
    emitStatusWrite(*currentNode,
                    emitter(condition).cast<arith::IndexCastUIOp>(emitter.getIndexType()),
                    cuda::kBranchCondition);
    return currentNode;
  }

  /// Moves the ops of `block` to the current node, starting new nodes at the ops that contain a
  /// grid. It leaves the insertion point at the end of the then current node.
  void outlineBlock(Block &block) {
    for (Operation &op : llvm::make_early_inc_range(block.without_terminator())) {
      if (&op == workspace.getFirstAllocationOp())
        break;
      emitter.setLoc(op.getLoc());
      if (!containsOp<GridOp>(&op)) {
        op.moveBefore(currentNode->getTerminator());
        continue;
      }
      setCurrentNode(currentNode);
      TypeSwitch<Operation *>(&op)
          .Case<GridOp, scf::ForOp, scf::WhileOp, scf::IfOp>(
              [&](auto concreteOp) { outlineOp(concreteOp); })
          .DefaultUnreachable("only scf ops contain grids");
      op.erase();
    }
    setCurrentNode(currentNode);
  }

  void outlineOp(GridOp grid) {
    Exprs starts = emitter.wrapValues(grid.getStarts()), ends = emitter.wrapValues(grid.getEnds());
    Exprs steps = emitter.wrapValues(grid.getSteps()), tripCounts;
    Expr instanceCount = emitter.emitIndex(1);
    for (auto [start, end, step] : llvm::zip_equal(starts, ends, steps)) {
      tripCounts.push_back(emitTripCount(start, end, step));
      instanceCount = instanceCount * tripCounts.back();
    }
    LaunchNode *predecessor = currentNode, *gridNode = startNode(predecessor->successor);
    gridNode->instanceCount = instanceCount;
    gridNode->instanceCountProducer =
        dependsOnlyOnSizes(instanceCount) ? launchParameterNode : predecessor;

    // The program ID is delinearized in the schedule's axis order, innermost axis first.
    SmallVector<int64_t> axisOrder = grid.getLoopOrder();
    Expr firstProgramId = emitter(Value(getImplicitArgument(kernel, cuda::kFirstInstance)));
    Expr linearIndex = firstProgramId + emitter.createFolded<gpu::BlockIdOp>(gpu::Dimension::x);
    for (int64_t axis : llvm::reverse(axisOrder)) {
      Expr index = axis == axisOrder.front() ? linearIndex : linearIndex % tripCounts[axis];
      grid.getBody()->getArgument(axis).replaceAllUsesWith(starts[axis] + index * steps[axis]);
      linearIndex = linearIndex / tripCounts[axis];
    }
    outlineBlock(*grid.getBody());
    startNode(gridNode->successor);
  }

  /// Slot 0 contains the induction variable, and the other slots the loop-carried values.
  void outlineOp(scf::ForOp loop) {
    SmallVector<Value> initialValues{loop.getLowerBound()};
    llvm::append_range(initialValues, loop.getInits());
    SmallVector<Workspace::Slot> slots = workspace.allocateSlots(initialValues);
    workspace.emitStores(initialValues, slots);

    LaunchNode *header = startNode(currentNode->successor);
    workspace.replaceWithLoads(loop.getBody()->getArguments(), slots);
    Expr inductionValue = emitter(workspace.emitLoad(slots.front()));
    emitBranch(inductionValue < emitter(loop.getUpperBound()));

    startNode(header->successor);
    outlineBlock(*loop.getBody());
    SmallVector<Value> nextValues{inductionValue + emitter(loop.getStep())};
    llvm::append_range(nextValues, loop.getYieldedValues());
    workspace.emitStores(nextValues, slots);
    currentNode->successor = header;

    startNode(header->falseSuccessor);
    workspace.replaceWithLoads(loop.getResults(), ArrayRef(slots).drop_front());
  }

  void outlineOp(scf::WhileOp loop) {
    SmallVector<Workspace::Slot> slots = workspace.allocateSlots(loop.getInits());
    workspace.emitStores(loop.getInits(), slots);

    LaunchNode *header = startNode(currentNode->successor);
    workspace.replaceWithLoads(loop.getBeforeArguments(), slots);
    outlineBlock(*loop.getBeforeBody());
    for (auto [forwardedValue, argument, result] : llvm::zip_equal(
             loop.getConditionOp().getArgs(), loop.getAfterArguments(), loop.getResults())) {
      argument.replaceAllUsesWith(forwardedValue);
      result.replaceAllUsesWith(forwardedValue);
    }
    LaunchNode *branchNode = emitBranch(loop.getConditionOp().getCondition());

    startNode(branchNode->successor);
    outlineBlock(*loop.getAfterBody());
    workspace.emitStores(loop.getYieldOp().getOperands(), slots);
    currentNode->successor = header;

    startNode(branchNode->falseSuccessor);
  }

  void outlineOp(scf::IfOp ifOp) {
    LaunchNode *branchNode = emitBranch(ifOp.getCondition()), *mergeNode = createNode();
    SmallVector<Workspace::Slot> slots;
    auto outlineRegion = [&](Region &region, LaunchNode *&edge) {
      startNode(edge);
      if (!region.empty()) {
        outlineBlock(region.front());
        ValueRange yieldedValues = region.front().getTerminator()->getOperands();
        if (slots.empty())
          slots = workspace.allocateSlots(yieldedValues);
        workspace.emitStores(yieldedValues, slots);
      }
      currentNode->successor = mergeNode;
    };
    outlineRegion(ifOp.getThenRegion(), branchNode->successor);
    outlineRegion(ifOp.getElseRegion(), branchNode->falseSuccessor);
    setCurrentNode(mergeNode);
    workspace.replaceWithLoads(ifOp.getResults(), slots);
  }

  void eraseDeadOpsInAllNodes() {
    for (LaunchNode &node : nodes)
      eraseDeadOps(node.deviceKernel);
  }

  /// Removes the empty device kernels, numbers the others, and writes the edges as attributes.
  void finalizeLaunchGraph(StringRef kernelName) {
    int64_t nextIndex = 0;
    for (LaunchNode &node : nodes)
      if (!node.isEmpty())
        node.index = nextIndex++;
    assert(launchParameterNode->index == 0 && "the host launches device kernel 0 first");

    auto getEdgeAttr = [&](LaunchNode *target) {
      while (target && target->index < 0)
        target = target->successor;
      return emitter.getI64IntegerAttr(target ? target->index : -1);
    };
    for (LaunchNode &node : nodes) {
      func::FuncOp deviceKernel = node.deviceKernel;
      if (node.index < 0) {
        deviceKernel.erase();
        continue;
      }
      deviceKernel.setName((kernelName + "_" + Twine(node.index)).str());
      deviceKernel->setAttr(kSuccessorAttr, getEdgeAttr(node.successor));
      if (node.falseSuccessor)
        deviceKernel->setAttr(kFalseSuccessorAttr, getEdgeAttr(node.falseSuccessor));
      if (node.isGrid())
        deviceKernel->setAttr(kIsGridAttr, emitter.getUnitAttr());
    }
  }

  func::FuncOp kernel;
  Emitter emitter;
  Workspace workspace;
  /// A deque, so that appending a node does not invalidate the edges.
  std::deque<LaunchNode> nodes;
  LaunchNode *launchParameterNode = nullptr, *currentNode = nullptr;
};

struct OutlineDeviceKernels : tile::impl::OutlineDeviceKernelsBase<OutlineDeviceKernels> {
  void runOnOperation() override {
    auto kernels = llvm::to_vector(getOperation().getOps<func::FuncOp>());
    if (kernels.size() != 1) {
      getOperation().emitOpError("must contain exactly one kernel, but has ") << kernels.size();
      return signalPassFailure();
    }
    appendImplicitArguments(kernels.front());
    eraseTrivialAssertions(kernels.front());
    KernelOutliner(kernels.front()).run();
  }
};
} // namespace
