// Splits PTX into words and punctuation. A dotted opcode, such as `ld.global.b32`, is one word.

#pragma once

#include "Failure.h"

#include <vector>

namespace sim {

struct Token {
  std::string_view text; ///< Empty at the end of the input.
  unsigned line;
};

std::vector<Token> tokenize(std::string_view source);

/// A position in the tokens. It is cheap to copy, which allows backtracking.
class Cursor {
public:
  explicit Cursor(const Token *token) : token(token) {}

  std::string_view peek() const { return token->text; }
  unsigned line() const { return token->line; }
  bool atEnd() const { return peek().empty(); }
  bool atLabel() const { return !atEnd() && token[1].text == ":"; }
  bool atNumber() const;

  std::string_view next();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  /// An integer, or the bits of a float written in hexadecimal.
  uint64_t number();
  void skipLine();
  /// Skips from an opening brace past the one that closes it.
  void skipBraces();

private:
  const Token *token;
};

} // namespace sim
