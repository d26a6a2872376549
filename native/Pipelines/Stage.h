// A row of a back end's pipeline.

#pragma once

#include "Support/Precompiled.h"

namespace tile {

/// The passes that lead from the stage before to the one named.
struct Stage {
  StringLiteral name;
  void (*addPasses)(OpPassManager &);
};

} // namespace tile
