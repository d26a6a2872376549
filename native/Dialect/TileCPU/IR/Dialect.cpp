// Registration and verifiers of the tile_cpu dialect.

#include "Dialect/Tile/IR/Verification.h"
#include "Dialect/TileCPU/IR/TileCPU.h"

#include "tablegen/TileCPU/TileCPUDialect.cpp.inc"
#include "tablegen/TileCPU/TileCPUEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "tablegen/TileCPU/TileCPUAttributes.cpp.inc"
#define GET_OP_CLASSES
#include "tablegen/TileCPU/TileCPUOps.cpp.inc"

using namespace tile;

void TileCPUDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tablegen/TileCPU/TileCPUAttributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "tablegen/TileCPU/TileCPUOps.cpp.inc"
      >();
}

CpuScheduleAttr tile::getCpuSchedule(Operation *op) {
  if (auto schedule = getParentKernel(op)->getAttrOfType<CpuScheduleAttr>(kCpuScheduleAttr))
    return schedule;
  return CpuScheduleAttr::get(op->getContext(), /*vector_width=*/std::nullopt, /*parallel=*/true,
                              CachePolicy::Cached, /*max_unvectorized_extent=*/std::nullopt,
                              /*private_copy_count=*/std::nullopt, /*intra_op_thread_count=*/1);
}

LogicalResult CpuScheduleAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                      std::optional<int64_t> vectorWidth, bool, CachePolicy,
                                      std::optional<int64_t> maxUnvectorizedExtent,
                                      std::optional<int64_t> privateCopyCount,
                                      int64_t intraOpThreadCount) {
  for (auto [name, count] : {std::pair("vector_width", vectorWidth),
                             {"max_unvectorized_extent", maxUnvectorizedExtent},
                             {"private_copy_count", privateCopyCount},
                             {"intra_op_thread_count", intraOpThreadCount}})
    if (count && *count < 1)
      return emitError() << "expected '" << name << "' to be positive, but got " << *count;
  if (vectorWidth && !llvm::isPowerOf2_64(*vectorWidth))
    return emitError() << "expected 'vector_width' to be a power of two, but got " << *vectorWidth;
  return success();
}

LogicalResult TileCPUDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  return verifyDiscardableAttribute<AttributeOn<ScheduleAttrHelper, func::FuncOp>,
                                    AttributeOn<AlgorithmAttrHelper, linalg::MatmulOp>,
                                    AttributeOn<PrepackedRhsAttrHelper, linalg::MatmulOp>,
                                    AttributeOn<UnsignedLhsAttrHelper, linalg::MatmulOp>,
                                    AttributeOn<UnsignedRhsAttrHelper, linalg::MatmulOp>,
                                    AttributeOn<EpilogueAttrHelper, linalg::GenericOp>,
                                    AttributeOn<StripMinedAttrHelper, scf::ForOp>>(op, attribute);
}

LogicalResult ScanBufferOp::verify() {
  return success(succeeded(verifyScanCombiner(*this, getCombiner())) &&
                 succeeded(verifyAxes(*this, getAxisAttr().getInt(), getBuffer().getType())));
}

LogicalResult ArgsortBufferOp::verify() {
  return success(succeeded(verifyUsedRange(*this, getUsedRange())) &&
                 succeeded(verifyAxes(*this, getAxisAttr().getInt(), getKeys().getType())));
}
