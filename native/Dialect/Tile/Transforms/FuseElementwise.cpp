// Fuses elementwise ops into maps, so that their intermediate results stay in registers.
//
//   %s = tile.elementwise sub %x, %m        %e = tile.map fused(%x, %m) {
//   %e = tile.elementwise exp %s       =>     ^bb0(%a: f32, %b: f32): ... tile.yield }
//   %t = tile.reduce add %e                 %t = tile.reduce add %e
//
// An op joins the fusion group of its users if they are all in one group, and a cheap op is
// duplicated into each of their groups. Any other op is the root of a new group, and its result is
// stored.

#include "Dialect/Tile/Transforms/Passes.h"
#include "Dialect/Tile/Utils/Remarks.h"

namespace tile {
#define GEN_PASS_DEF_FUSEELEMENTWISE
#include "tablegen/Tile/Passes.h.inc"
} // namespace tile

using namespace tile;

/// Recomputing up to this many single-instruction ops costs no more than a store and a reload.
static constexpr size_t kMaxRecomputedOps = 4;

/// Returns the tile operands that `op` reads element by element, which excludes a gather's source.
static auto getElementwiseOperands(Operation *op) {
  return llvm::make_filter_range(op->getOperands().drop_front(isa<GatherOp>(op) ? 1 : 0), isTile);
}

static bool isElementwiseOnTiles(Operation *op) {
  return isa_and_present<ElementwiseOp, GatherOp, ScatterOp>(op) &&
         !getElementwiseOperands(op).empty();
}

/// Returns true if the first operand of `op` may be a `fused` map.
static bool canConsumeFusedMap(Operation *op) { return isa<StoreOp, ReduceOp, ScanOp>(op); }

static bool isSingleInstruction(ElementwiseKind kind) {
  using enum ElementwiseKind;
  return llvm::is_contained(
      {Add, Sub, Mul, Neg, Fma, Abs, Convert, Where, And, Or, Not, Eq, Ne, Lt, Le, Gt, Ge}, kind);
}

/// Returns true if reading `tile` loads a distinct element from memory for each of its elements.
static bool requiresFullLoad(Value tile) {
  if (auto broadcast = tile.getDefiningOp<BroadcastOp>())
    return !broadcast.hasRepeatedElements();
  return !isa_and_present<SplatOp, IotaOp>(tile.getDefiningOp());
}

/// Returns true if `root` and its elementwise producers are a few single instructions that load at
/// most one tile, as reloading the result of `root` would.
static bool isCheapToRecompute(Operation *root) {
  SetVector<Operation *> ops;
  DenseSet<Value> loadedTiles;
  ops.insert(root);
  for (size_t index = 0; index < ops.size(); ++index) {
    auto op = dyn_cast<ElementwiseOp>(ops[index]);
    if (!op || index >= kMaxRecomputedOps || !isSingleInstruction(op.getKind()))
      return false;
    for (Value input : getElementwiseOperands(op)) {
      if (isElementwiseOnTiles(input.getDefiningOp()))
        ops.insert(input.getDefiningOp());
      else if (requiresFullLoad(input))
        loadedTiles.insert(input);
    }
  }
  return loadedTiles.size() <= 1;
}

/// Creates the map of `members`, which are in reverse program order, immediately before `root`.
static void createMap(Operation *root, ArrayRef<Operation *> members) {
  Operation *lastMember = members.front();
  bool isFusedIntoRoot = lastMember != root;
  OpBuilder builder(root);
  auto map = MapOp::create(builder, lastMember->getLoc(), lastMember->getResultTypes(),
                           ValueRange(), isFusedIntoRoot);
  Block *body = builder.createBlock(&map.getRegion());
  IRMapping tileToElement;
  Operation *scalarOp = nullptr;
  for (Operation *op : llvm::reverse(members)) {
    for (Value input : getElementwiseOperands(op)) {
      if (tileToElement.contains(input))
        continue;
      tileToElement.map(input, body->addArgument(getElementTypeOrSelf(input), input.getLoc()));
      map.getInputsMutable().append(input);
    }
    scalarOp = builder.clone(*op, tileToElement);
    // A gather indexes its whole source, even if the map also reads that tile by element.
    if (auto gather = dyn_cast<GatherOp>(op))
      scalarOp->setOperand(0, gather.getSource());
    for (Value result : scalarOp->getResults())
      result.setType(getElementTypeOrSelf(result));
  }
  YieldOp::create(builder, lastMember->getLoc(),
                  map.getResult() ? scalarOp->getResult(0) : Value());
  if (isFusedIntoRoot)
    root->setOperand(0, map.getResult());
  else
    root->replaceAllUsesWith(map);
}

namespace {
/// The fusion groups of one block. A group is identified by its root: an elementwise op whose
/// result is stored, a scatter, or an op that consumes a fused map.
class FusionGroups {
public:
  FusionGroups(Block &block, bool shouldFuse) {
    for (Operation &op : llvm::reverse(block)) {
      if (!isElementwiseOnTiles(&op))
        continue;
      SetVector<Operation *> roots = shouldFuse ? findConsumerRoots(&op) : SetVector<Operation *>();
      if (roots.empty())
        roots.insert(&op);
      for (Operation *root : roots)
        membersByRoot[root].push_back(&op);
      rootsByMember[&op] = roots.takeVector();
    }
  }

  void replaceWithMaps() {
    for (auto &[root, members] : membersByRoot)
      createMap(root, members);
    for (Operation *member : llvm::make_first_range(rootsByMember))
      member->erase();
  }

private:
  /// Returns the roots of the groups of all the users of `op`, or an empty set if `op` cannot join
  /// every one of those groups.
  SetVector<Operation *> findConsumerRoots(Operation *op) {
    SetVector<Operation *> roots;
    for (OpOperand &use : op->getUses()) {
      Operation *user = use.getOwner();
      bool isGatherSource = isa<GatherOp>(user) && use.getOperandNumber() == 0;
      if (user->getBlock() != op->getBlock() || isGatherSource)
        return {};
      if (isElementwiseOnTiles(user))
        roots.insert_range(rootsByMember.lookup(user));
      else if (canConsumeFusedMap(user))
        roots.insert(user);
      else
        return {};
    }
    if (roots.size() > 1 && !isCheapToRecompute(op))
      return {};
    // Fusion moves a gather down to the root, which must not reorder it with a write (WAR).
    if (auto gather = dyn_cast<GatherOp>(op); gather && !roots.empty()) {
      assert(roots.size() == 1 && "a gather is never recomputed");
      auto isSourceWrite = [&](Operation *other) { return hasWriteTo(other, gather.getSource()); };
      if (isSourceWrite(roots[0]) || hasOpBetween(op, roots[0], isSourceWrite))
        return {};
    }
    return roots;
  }

  // Both are in reverse program order, so each member is erased after its users.
  llvm::MapVector<Operation *, SmallVector<Operation *>> membersByRoot, rootsByMember;
};

struct FuseElementwise : tile::impl::FuseElementwiseBase<FuseElementwise> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    bool shouldFuse = isFusionEnabled(kernel);
    if (!shouldFuse)
      emitMissedRemark(kernel, "FusionDisabled")
          << "Nothing is fused, because the schedule specifies `fuse off`.";
    kernel.walk([&](Block *block) { FusionGroups(*block, shouldFuse).replaceWithMaps(); });
  }
};
} // namespace

std::string tile::formatFusedFunctions(MapOp map) {
  auto getName = [](ElementwiseOp op) { return stringifyElementwiseKind(op.getKind()); };
  return llvm::join(llvm::map_range(map.getOps<ElementwiseOp>(), getName), ", ");
}

void tile::emitMapFusionRemark(MapOp map) {
  if (map.getOps<ElementwiseOp>().empty() || !map.getResult())
    return;
  RemarkArgument functions("functions", formatFusedFunctions(map));
  if (map.getFused())
    emitPassedRemark(map, "FusedIntoConsumer")
        << functions << " fused into the "
        << RemarkArgument("consumer", map->getNextNode()->getName().stripDialect());
  else
    emitAnalysisRemark(map, "MaterializedTile")
        << functions << " computed in one loop; the result is materialized as a tile";
}
