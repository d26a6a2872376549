// The tile_gpu dialect, which tablegen/TileGPU specifies.

#pragma once

#include "Dialect/Tile/IR/Tile.h"

#define GET_ATTRDEF_CLASSES
#include "tablegen/TileGPU/TileGPUAttributes.h.inc"
// The dialect's declaration refers to the attribute classes.
#include "tablegen/TileGPU/TileGPUDialect.h.inc"
#define GET_OP_CLASSES
#include "tablegen/TileGPU/TileGPUOps.h.inc"

namespace tile {

inline constexpr StringLiteral kGpuScheduleAttr = TileGPUDialect::ScheduleAttrHelper::getNameStr();
inline constexpr StringLiteral kIsGridAttr = TileGPUDialect::IsGridAttrHelper::getNameStr();
inline constexpr StringLiteral kSuccessorAttr = TileGPUDialect::SuccessorAttrHelper::getNameStr();
inline constexpr StringLiteral kFalseSuccessorAttr =
    TileGPUDialect::FalseSuccessorAttrHelper::getNameStr();
inline constexpr StringLiteral kSharedBytesAttr =
    TileGPUDialect::SharedBytesAttrHelper::getNameStr();
inline constexpr StringLiteral kNeedsRegistersAttr =
    TileGPUDialect::NeedsRegistersAttrHelper::getNameStr();
inline constexpr StringLiteral kMmaUnsignedLhsAttr =
    TileGPUDialect::UnsignedLhsAttrHelper::getNameStr();
inline constexpr StringLiteral kMmaUnsignedRhsAttr =
    TileGPUDialect::UnsignedRhsAttrHelper::getNameStr();
inline constexpr StringLiteral kManifestAttr = TileGPUDialect::ManifestAttrHelper::getNameStr();

/// Returns the schedule of the kernel that contains `op`, or null if it has none.
GpuScheduleAttr getGpuSchedule(Operation *op);

} // namespace tile
