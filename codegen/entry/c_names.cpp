#include "codegen/entry/c_names.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <gnu/lib-names.h>

#include <algorithm>

#include "codegen/entry/signature.h"

namespace weft::codegen {
namespace {

constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float"
    " for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator"
    " or or_eq private protected public register reinterpret_cast requires restrict return short"
    " signed sizeof static static_assert static_cast struct switch template this thread_local throw"
    " true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void"
    " volatile while xor xor_eq ";

/// Macros, types and functions that the libraries' symbol tables do not show.
constexpr std::string_view hidden_standard_names =
    " BUFSIZ EOF FILE I INFINITY NAN NULL alloca assert at_quick_exit atexit complex errno fd_set"
    " fpclassify imaginary isfinite isgreater isgreaterequal isless islessequal islessgreater"
    " isnormal isunordered jmp_buf linux main noreturn offsetof pthread_atfork signbit std u_char"
    " u_int u_long u_short uint ulong unix unreachable ushort va_arg va_copy va_end va_list"
    " va_start ";

constexpr std::string_view standard_type_stems =
    " char8 char16 char32 clock div double float fpos int8 int16 int32 int64 intmax intptr key"
    " ldiv lldiv locale max_align mbstate mode nullptr off pid ptrdiff size ssize time timer uint8"
    " uint16 uint32 uint64 uintmax uintptr wchar wint ";

bool is_listed(std::string_view list, std::string_view name) {
  return list.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

/// A kernel exported under such a name would replace the library's function for the whole program.
bool is_in_c_library(const std::string& name) {
  // Looking in the math library also searches the C library, which it depends on.
  void* library = dlopen(LIBM_SO, RTLD_LAZY);
  if (library == nullptr) {
    return false;
  }
  const bool found = dlsym(library, name.c_str()) != nullptr;
  dlclose(library);
  return found;
}

const char* conflict_of(const std::string& name) {
  if (!is_identifier(name)) {
    return "is not a C identifier";
  }
  if (is_listed(keywords, name)) {
    return "is a keyword of C or C++";
  }
  const bool is_standard_type =
      name.ends_with("_t") && is_listed(standard_type_stems, name.substr(0, name.size() - 2));
  if (is_standard_type || is_listed(hidden_standard_names, name) || is_in_c_library(name)) {
    return "already has a meaning in the C library";
  }
  return is_reserved_in_c(name) ? "is reserved for the C compiler and Weft's runtime" : nullptr;
}

}  // namespace

EntryNames c_names(const ir::Program& program) {
  const std::string& name = program.name;
  return {name, name + "_prepare", name + "_run", name + "_release"};
}

std::optional<std::string> c_name_conflict(const ir::Program& program) {
  const EntryNames names = c_names(program);
  std::vector<std::string> used{names.call};
  if (has_const_inputs(program)) {
    used.insert(used.end(), {names.prepare, names.run, names.release});
  }
  for (const std::string& name : used) {
    if (const char* conflict = conflict_of(name)) {
      return fmt::format("`{}` {}", name, conflict);
    }
  }
  return std::nullopt;
}

bool is_taken_in_c(std::string_view name) {
  return is_listed(keywords, name) || is_listed(hidden_standard_names, name);
}

bool is_reserved_in_c(std::string_view name) {
  const auto prefixes = {"_", "weft_", "WEFT_", "omp_", "GOMP_"};
  return name == "weft" || std::ranges::any_of(prefixes, [&](const char* prefix) {
           return name.starts_with(prefix);
         });
}

bool is_identifier(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_word = [&](char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_word);
}

}  // namespace weft::codegen
