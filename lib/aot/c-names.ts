// Checks that the name of an exported function is valid in C and in C++.

import { native } from "../native/addon.js";

/** The keywords of C23 and C++26, and what GCC and Clang predefine in their default dialects. */
const KEYWORDS = `alignas alignof and and_eq asm auto bitand bitor bool break case catch char class
  co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue
  contract_assert decltype default delete do double dynamic_cast else enum explicit export extern
  false float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr
  operator or or_eq private protected public register reinterpret_cast requires restrict return short
  signed sizeof static static_assert static_cast struct switch template this thread_local throw true
  try typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile while
  xor xor_eq i386 linux unix main std`;

/** Names in the standard headers that the shared C library does not export, most of them macros. */
const HEADER_NAMES = `alloca assert at_quick_exit atexit complex errno fpclassify imaginary isfinite
  isgreater isgreaterequal isless islessequal islessgreater isnormal isunordered noreturn offsetof
  signbit unreachable va_arg va_copy va_end va_list va_start`;

const RESERVED_NAMES = new Set(`${KEYWORDS} ${HEADER_NAMES}`.split(/\s+/));

/** Returns why `name` cannot be the name of an exported function, or undefined if it can. */
export function findNameConflict(name: string): string | undefined {
  if (!/^[A-Za-z]\w*$/.test(name)) return "it is not an identifier that starts with a letter";
  if (RESERVED_NAMES.has(name) || /_t$|^(atomic|pthread)_/.test(name))
    return "C or C++ reserves it";
  if (/^[A-Z][A-Z\d_]*$/.test(name)) return "an uppercase name may be a macro";
  if (/^tile(jit)?_/.test(name)) return "the object file uses that prefix for its own symbols";
  return native.isLibcSymbol(name) ? "the C library defines it" : undefined;
}
