// Text to syntax.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ir/diagnostic.h"
#include "ir/syntax.h"
#include "schedule/schedule.h"

namespace weft::frontend {

/// `schedule kernel { ... }`
struct NamedSchedule {
  syntax::Name kernel;
  schedule::Schedule schedule;
};

/// What one file holds, in reading order. No two kernels, and no two schedules, share a name.
struct SourceUnit {
  std::vector<syntax::Kernel> kernels;
  std::vector<NamedSchedule> schedules;
  std::vector<syntax::Name> imports;        // As they are written.
  std::vector<std::string> imported_files;  // Their paths, and those of what they import in turn.

  /// Both give null if the file has none of that name.
  const syntax::Kernel* find_kernel(std::string_view name) const;
  const schedule::Schedule* find_schedule(std::string_view kernel) const;

  /// Those that no other kernel of the file calls.
  std::vector<const syntax::Kernel*> outermost_kernels() const;
};

/// What a file imports for the kernels of the library. It is no file's path.
constexpr std::string_view library_import = "weft/ops.weft";
/// Gives the text of the library's kernel of that name, or nothing if there is none.
using Library = std::string (*)(const std::string& name);

/// Reads the files that it imports, from `folder`, and finds the kernel of each call. It resolves
/// no other name and checks no type. An empty file is an empty unit. Throws `ir::Error` at the
/// first thing that the grammar or `ir/limits.h` does not allow.
///
/// A minus sign directly on a number is part of the literal. A shape or subscript list that is
/// written empty (`f32[]`, `s[]`) is the same as one that is left out.
SourceUnit parse(std::shared_ptr<const ir::SourceFile> file, const std::string& folder = {},
                 Library library = nullptr);

/// Reads the file first. Throws `ir::Error` if it cannot, or if the file is absurdly large.
SourceUnit parse_file(const std::string& path, Library library = nullptr);

/// For a file that is one expression.
syntax::Expr parse_expression(std::shared_ptr<const ir::SourceFile> file);

}  // namespace weft::frontend
