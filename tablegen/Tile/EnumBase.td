#ifndef TILE_ENUM_BASE
#define TILE_ENUM_BASE

include "mlir/IR/EnumAttr.td"

class TileEnum<string name, string summary, list<I32EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = "::tile";
}

#endif // TILE_ENUM_BASE
