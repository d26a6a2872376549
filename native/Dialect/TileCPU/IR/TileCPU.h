// The tile_cpu dialect, which tablegen/TileCPU specifies.

#pragma once

#include "Dialect/Tile/IR/Tile.h"

#include "tablegen/TileCPU/TileCPUEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "tablegen/TileCPU/TileCPUAttributes.h.inc"
// The dialect's declaration refers to the attribute classes.
#include "tablegen/TileCPU/TileCPUDialect.h.inc"
#define GET_OP_CLASSES
#include "tablegen/TileCPU/TileCPUOps.h.inc"

namespace tile {

inline constexpr StringLiteral kCpuScheduleAttr = TileCPUDialect::ScheduleAttrHelper::getNameStr();
inline constexpr StringLiteral kAlgorithmAttr = TileCPUDialect::AlgorithmAttrHelper::getNameStr();
inline constexpr StringLiteral kPrepackedRhsAttr =
    TileCPUDialect::PrepackedRhsAttrHelper::getNameStr();
inline constexpr StringLiteral kUnsignedLhsAttr =
    TileCPUDialect::UnsignedLhsAttrHelper::getNameStr();
inline constexpr StringLiteral kUnsignedRhsAttr =
    TileCPUDialect::UnsignedRhsAttrHelper::getNameStr();
inline constexpr StringLiteral kEpilogueAttr = TileCPUDialect::EpilogueAttrHelper::getNameStr();
inline constexpr StringLiteral kStripMinedAttr = TileCPUDialect::StripMinedAttrHelper::getNameStr();

/// Returns the schedule of the kernel that contains `op`, or the default schedule if it has none.
CpuScheduleAttr getCpuSchedule(Operation *op);

} // namespace tile
