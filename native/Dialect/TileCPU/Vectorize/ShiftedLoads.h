// Shares memory accesses among the loads of a stencil. An unaligned load of a vector as large as a
// cache line always touches two lines, which halves the load throughput. Where a stencil reads one
// row at several small offsets, the row is therefore loaded once, and shifted in registers.

#pragma once

#include "Dialect/TileCPU/Utils/VectorMemoryOps.h"

namespace tile {

class ShiftedLoadGroups {
public:
  /// Records that every unmasked iteration loads `row`, where a register has `lanes` lanes. The row
  /// is ignored unless it is contiguous and a register fills a cache line.
  void addRow(const StridedRow &row, int64_t lanes);

  /// Returns true if some group contains rows at different offsets.
  bool hasShiftedRows() const;

  /// Loads `slice` of `row`, which need not have been added. If the row is in a group and `slice`
  /// is unmasked and longer than a register, it is shuffled from loads that the whole group shares.
  /// Those access only elements between the first and the last one that the group reads.
  Expr load(const StridedRow &row, const VectorSlice &slice) const;

private:
  /// The rows that start between `minShift` and `maxShift` elements after `baseRow`. That range is
  /// at most one register long.
  struct Group {
    StridedRow baseRow;
    int64_t lanes, minShift = 0, maxShift = 0;
  };
  struct Member {
    size_t groupIndex;
    int64_t shift;
  };

  SmallVector<Group> groups;
  /// Keyed by the buffer and the offset of a row.
  DenseMap<std::pair<Value, Value>, Member> members;
};

} // namespace tile
