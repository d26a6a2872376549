// Registration of the tile dialect, and the definition of its type.

#include "Dialect/Tile/IR/Tile.h"

#include "tablegen/Tile/TileDialect.cpp.inc"
#include "tablegen/Tile/TileEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "tablegen/Tile/TileAttributes.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "tablegen/Tile/TileTypes.cpp.inc"
#define GET_OP_CLASSES
#include "tablegen/Tile/TileOps.cpp.inc"

using namespace tile;

void TileDialect::initialize() {
  addTypes<TileType>();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tablegen/Tile/TileAttributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "tablegen/Tile/TileOps.cpp.inc"
      >();
}

Type TileType::parse(AsmParser &parser) {
  SMLoc location = parser.getCurrentLocation();
  SmallVector<int64_t> shape;
  Type elementType;
  if (parser.parseLess() || parser.parseDimensionList(shape) || parser.parseType(elementType))
    return {};
  FailureOr<MemorySpace> space = MemorySpace::Any;
  if (succeeded(parser.parseOptionalComma()))
    space = FieldParser<MemorySpace>::parse(parser);
  if (failed(space) || parser.parseGreater())
    return {};
  return parser.getChecked<TileType>(location, parser.getContext(), shape, elementType, *space);
}

void TileType::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getShape());
  printer << 'x' << getElementType();
  if (getSpace() != MemorySpace::Any)
    printer << ", " << stringifyMemorySpace(getSpace());
  printer << '>';
}

LogicalResult TileType::verify(function_ref<InFlightDiagnostic()> emitError,
                               ArrayRef<int64_t> shape, Type elementType, MemorySpace) {
  if (shape.empty())
    return emitError() << "a tile of rank 0 must be written as its element type";
  if (!elementType.isSignlessIntOrFloat())
    return emitError() << "expected a signless integer or float element type, but got "
                       << elementType;
  return success();
}

TileType TileType::cloneWith(std::optional<ArrayRef<int64_t>> shape, Type elementType) const {
  return get(getContext(), shape.value_or(getShape()), elementType, getSpace());
}

ArrayRef<int64_t> tile::getShape(Type type) {
  if (auto tile = dyn_cast<TileType>(type))
    return tile.getShape();
  if (auto memref = dyn_cast<MemRefType>(type))
    return memref.getShape();
  return {};
}

Type tile::getTileOrScalarType(ArrayRef<int64_t> shape, Type elementType) {
  return shape.empty() ? elementType : TileType::get(shape, elementType);
}

Type tile::getStorageType(Type elementType) {
  return elementType.isInteger(1) ? IntegerType::get(elementType.getContext(), 8) : elementType;
}

int64_t tile::getStorageBytes(Type elementType) {
  return getStorageType(elementType).getIntOrFloatBitWidth() / 8;
}
