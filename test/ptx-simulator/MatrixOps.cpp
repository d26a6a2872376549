// The tensor cores' instructions.
//
// Every fragment is made of tiles of 8 lines by 16 bytes, one register to a tile. Lane 4g + t holds
// bytes 4t to 4t + 3 of line g. A line is a row of A and a column of B.

#include "Decoder.h"

#include <algorithm>
#include <cstring>

namespace sim {
namespace {

constexpr unsigned kTileLines = 8, kLineBytes = 16, kLanesPerLine = 4;

bool waitForWholeWarp(Warp &warp, Mask lanes) {
  if (warp.present != kAllLanes)
    fail(Status::LaunchFailed,
         "not all threads reach this instruction: the warp has fewer than 32");
  return warp.waitForLanes(lanes, kAllLanes);
}

Action loadMatrices(Decoder &decoder) {
  decoder.expect(decoder.has("sync") && decoder.has("aligned") && decoder.has("m8n8") &&
                 decoder.has("b16"));
  bool isTransposed = decoder.has("trans");
  std::vector<Row> results = decoder.rows(1 << decoder.takeOneOf({"x1", "x2", "x4"}));
  Address address = decoder.address(decoder.space());
  return [=](Warp &warp, Mask lanes) {
    if (!waitForWholeWarp(warp, lanes))
      return;
    Access access(warp, address, kLineBytes);
    uint16_t lines[kWarpSize][kLineBytes / 2];
    for (unsigned line = 0; line < results.size() * kTileLines; ++line) {
      Access::Location location = access.locate(line);
      if (!location.sharedOffset)
        fail(Status::IllegalAddress, "the address is not in shared memory");
      std::memcpy(lines[line], location.data, kLineBytes);
      for (unsigned t = 0; t < kLanesPerLine; ++t) {
        unsigned reader = line % kTileLines * kLanesPerLine + t;
        warp.setFaultingLane(reader);
        warp.block.shared.recordRead(warp.actor(reader), *location.sharedOffset + 4 * t, 4);
      }
    }
    for (size_t i = 0; i < results.size(); ++i)
      warp.assign(results[i], lanes, [&, tile = lines + i * kTileLines](unsigned lane) {
        unsigned g = lane / kLanesPerLine, k = lane % kLanesPerLine * 2;
        return isTransposed ? tile[k][g] | Word(tile[k + 1][g]) << 16
                            : tile[g][k] | Word(tile[g][k + 1]) << 16;
      });
  };
}

/// f64 holds every product and, for integers, every sum exactly.
double decodeElement(Type type, Word word) {
  return type.isFloat() ? decodeFloat(type, word) : double(int64_t(type.extend(word)));
}

/// Calls `visit(line, k, value)` for each element of the tile in one register.
template <class Visit> void forEachTileElement(const Lanes &tile, Type type, Visit visit) {
  unsigned perLane = 32 / type.bits;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    for (unsigned i = 0; i < perLane; ++i)
      visit(lane / kLanesPerLine, lane % kLanesPerLine * perLane + i,
            decodeElement(type, tile[lane] >> i * type.bits));
}

Action multiplyMatrices(Decoder &decoder) {
  constexpr unsigned kRows = 16, kColumns = 8, kMaxK = 32;
  decoder.expect(decoder.has("sync") && decoder.has("aligned") && decoder.has("row") &&
                 decoder.has("col"));
  unsigned extentK = 4 << decoder.takeOneOf({"m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32"});
  Type accumulatorType = decoder.type(), left = decoder.type(), right = decoder.type();
  decoder.expect(decoder.type() == accumulatorType);
  if (left.isFloat())
    decoder.expect(left == right && (left == kF16 || left == kBF16 || left == kTF32) &&
                   (accumulatorType == kF32 || (accumulatorType == kF16 && left == kF16)));
  else
    decoder.expect(left.bits == 8 && right.bits == 8 && accumulatorType == kS32);
  bool shouldSaturate = accumulatorType == kS32 && decoder.has("satfinite");

  unsigned tileK = kLineBytes / left.bytes(), tiles = extentK / tileK;
  unsigned perRegister = 32 / accumulatorType.bits;
  decoder.expect(tiles == 1 || tiles == 2);
  std::vector<Row> results = decoder.rows(4 / perRegister), as = decoder.rows(2 * tiles),
                   bs = decoder.rows(tiles), addends = decoder.rows(4 / perRegister);

  return [=](Warp &warp, Mask lanes) {
    if (!waitForWholeWarp(warp, lanes))
      return;
    double a[kRows][kMaxK], b[kMaxK][kColumns], product[kRows][kColumns];
    for (unsigned i = 0; i < as.size(); ++i)
      forEachTileElement(warp[as[i]], left, [&](unsigned row, unsigned k, double value) {
        a[i % 2 * kTileLines + row][i / 2 * tileK + k] = value;
      });
    for (unsigned i = 0; i < bs.size(); ++i)
      forEachTileElement(warp[bs[i]], right, [&](unsigned column, unsigned k, double value) {
        b[i * tileK + k][column] = value;
      });
    for (unsigned row = 0; row < kRows; ++row) {
      double sums[kColumns] = {};
      for (unsigned k = 0; k < extentK; ++k)
        for (unsigned column = 0; column < kColumns; ++column)
          sums[column] += a[row][k] * b[k][column];
      std::ranges::copy(sums, product[row]);
    }

    // Lane 4g + t accumulates columns 2t and 2t + 1, of row g and then of row g + 8.
    std::array<Lanes, 4> sums = {};
    for (unsigned i = 0; i < 4; ++i) {
      unsigned slot = i / perRegister, shift = i % perRegister * accumulatorType.bits;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        double sum =
            decodeElement(accumulatorType, warp[addends[slot]][lane] >> shift) +
            product[lane / kLanesPerLine + i / 2 * kTileLines][lane % kLanesPerLine * 2 + i % 2];
        if (shouldSaturate)
          sum = std::clamp<double>(sum, INT32_MIN, INT32_MAX);
        Word word = accumulatorType == kF32   ? toBits(float(sum))
                    : accumulatorType == kF16 ? encodeFloat(accumulatorType, sum)
                                              : Word(int64_t(sum));
        sums[slot][lane] |= word << shift;
      }
    }
    for (size_t i = 0; i < results.size(); ++i)
      warp.store(results[i], lanes, sums[i]);
  };
}

} // namespace

const OpcodeTable kMatrixOps = {{"ldmatrix", loadMatrices}, {"mma", multiplyMatrices}};

} // namespace sim
