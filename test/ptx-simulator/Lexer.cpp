#include "Lexer.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace sim {
namespace {

size_t getWordLength(std::string_view text) {
  size_t length = 0;
  while (length < text.size()) {
    unsigned char c = text[length];
    if (std::isalnum(c) || c == '_' || c == '$' || c == '%' || c == '.')
      ++length;
    else if (text.substr(length).starts_with("::"))
      length += 2;
    else
      break;
  }
  return length;
}

} // namespace

std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  unsigned line = 1;
  auto findEnd = [&](std::string_view closer, size_t from) {
    size_t closerIndex = source.find(closer, from);
    return closerIndex == source.npos ? source.size() : closerIndex + closer.size();
  };
  while (!source.empty()) {
    size_t length = 1;
    if (source.starts_with("//")) {
      length = findEnd("\n", 2);
    } else if (source.starts_with("/*")) {
      length = findEnd("*/", 2);
    } else if (!std::isspace(static_cast<unsigned char>(source[0]))) {
      length = source[0] == '"' ? findEnd("\"", 1) : std::max<size_t>(getWordLength(source), 1);
      tokens.push_back({source.substr(0, length), line});
    }
    line += std::count(source.begin(), source.begin() + length, '\n');
    source.remove_prefix(length);
  }
  tokens.push_back({"", line});
  return tokens;
}

bool Cursor::atNumber() const {
  return !atEnd() && (peek() == "-" || std::isdigit(static_cast<unsigned char>(peek()[0])));
}

std::string_view Cursor::next() {
  if (atEnd())
    rejectPtx(line(), "unexpected end of input");
  return token++->text;
}

bool Cursor::accept(std::string_view text) {
  if (peek() != text)
    return false;
  ++token;
  return true;
}

void Cursor::expect(std::string_view text) {
  if (!accept(text))
    rejectPtx(line(), "expected '", text, "' but found '", peek(), "'");
}

uint64_t Cursor::number() {
  if (accept("-"))
    return -number();
  std::string_view digits = peek();
  if (digits.ends_with('U'))
    digits.remove_suffix(1);
  int base = 10;
  if (digits.size() > 1 && digits[0] == '0') {
    char prefix = std::tolower(static_cast<unsigned char>(digits[1]));
    base = prefix == 'x' || prefix == 'f' || prefix == 'd' ? 16 : prefix == 'b' ? 2 : 8;
    digits.remove_prefix(base == 8 ? 1 : 2);
  }
  uint64_t value = 0;
  auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end())
    rejectPtx(line(), "expected an integer or a hexadecimal float but found '", peek(), "'");
  next();
  return value;
}

void Cursor::skipLine() {
  for (unsigned start = line(); !atEnd() && line() == start;)
    next();
}

void Cursor::skipBraces() {
  expect("{");
  for (int depth = 1; depth > 0;) {
    std::string_view text = next();
    depth += (text == "{") - (text == "}");
  }
}

} // namespace sim
