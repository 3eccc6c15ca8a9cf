#include "frontend/parse/parse.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <system_error>

#include "frontend/parse/file_grammar.h"
#include "frontend/parse/link_calls.h"
#include "frontend/parse/tokens.h"
#include "ir/limits.h"

namespace weft::frontend {
namespace {

namespace fs = std::filesystem;

/// What the author may have meant by a token that is out of place.
std::string remedy_for(const grammar::Mismatch& mismatch, const Token* previous) {
  const Token& found = *mismatch.found;
  const auto is_reserved = [](const Token* token) {
    return token != nullptr && token->kind == TokenKind::Reserved;
  };
  if (found.text == "//") {
    return "a comment starts with `#`";
  }
  if (mismatch.expected == "`else`" || mismatch.expected == "`then`" || found.text == "if") {
    return "a condition is an expression with both sides: `if c then a else b`";
  }
  if (mismatch.expected == "`[`" && is_reserved(previous)) {
    return fmt::format("`{0}` is reserved for reductions, which look like `{0}[k](x[k])`",
                       previous->text);
  }
  if (mismatch.expected == "`(`" && is_reserved(previous) && previous->text != "order") {
    return fmt::format("`{0}` is a reserved word, and takes its operand in brackets: `{0}(...)`",
                       previous->text);
  }
  if (is_reserved(&found) && !mismatch.expected.starts_with('`')) {
    return fmt::format("`{}` is a reserved word, so it cannot be a name", found.text);
  }
  return {};
}

void report(const std::optional<grammar::Mismatch>& mismatch, const std::vector<Token>& tokens) {
  if (!mismatch) {
    return;
  }
  const Token* found = mismatch->found;
  const std::string what =
      found->kind == TokenKind::End ? "the end of the file" : fmt::format("`{:.60}`", found->text);
  throw ir::Error(found->location, fmt::format("expected {}, found {}", mismatch->expected, what),
                  remedy_for(*mismatch, found == tokens.data() ? nullptr : std::prev(found)));
}

template <class Item>
void refuse_duplicates(const std::vector<Item>& items, syntax::Name Item::* field,
                       std::string_view noun, const std::string& remedy) {
  std::map<std::string_view, int> lines;
  for (const Item& item : items) {
    const syntax::Name& name = item.*field;
    if (const auto [first, is_new] = lines.emplace(name.text, name.location.line); !is_new) {
      throw ir::Error(
          name.location,
          fmt::format("there is already a {} `{}`, on line {}", noun, name.text, first->second),
          remedy);
    }
  }
}

SourceUnit parse_alone(std::shared_ptr<const ir::SourceFile> file) {
  const std::vector<Token> tokens = tokenize(std::move(file));
  SourceUnit unit;
  report(grammar::read_file(tokens, unit), tokens);
  refuse_duplicates(unit.kernels, &syntax::Kernel::name, "kernel", "rename one of them");
  refuse_duplicates(unit.schedules, &NamedSchedule::kernel, "schedule for",
                    "join the two, or move one to a file of its own");
  return unit;
}

std::shared_ptr<const ir::SourceFile> read_source(const std::string& path) {
  constexpr size_t max_bytes = size_t{64} << 20;
  auto source = std::make_shared<ir::SourceFile>(ir::SourceFile{.name = path});
  std::ifstream file(path, std::ios::binary);
  std::array<char, 1 << 16> chunk{};
  while (file && source->text.size() <= max_bytes) {
    file.read(chunk.data(), chunk.size());
    source->text.append(chunk.data(), file.gcount());
  }
  if (source->text.size() > max_bytes) {
    throw ir::Error({source},
                    fmt::format("a source file may have at most {} MiB", max_bytes >> 20));
  }
  if (!file.eof()) {
    throw ir::Error({source}, "cannot read the file: " + std::generic_category().message(errno));
  }
  return source;
}

/// Parses a file and those that it imports, each once.
class Loader {
 public:
  explicit Loader(Library library) : library_(library) {}

  SourceUnit run(std::shared_ptr<const ir::SourceFile> file, const fs::path& folder) {
    importers_.push_back(file->name);
    SourceUnit unit = parse_alone(std::move(file));
    link(unit, folder);
    unit.imported_files = std::move(paths_);
    return unit;
  }

 private:
  KernelsByName link(SourceUnit& unit, const fs::path& folder) {
    KernelsByName imported;
    bool has_library = false;
    for (const syntax::Name& import : unit.imports) {
      if (library_ != nullptr && import.text == library_import) {
        has_library = true;
        continue;
      }
      for (const auto& [name, kernel] : load(folder / import.text, import.location)) {
        const syntax::Kernel* own = unit.find_kernel(name);
        const syntax::Kernel* first =
            own != nullptr ? own : imported.emplace(name, kernel).first->second.get();
        if (first != kernel.get()) {
          throw ir::Error(import.location,
                          fmt::format("this file has a kernel `{}`, and there is already one at {}",
                                      name, to_string(first->name.location)),
                          "rename one of them");
        }
      }
    }
    if (has_library) {
      add_library_kernels(unit, imported);
    }
    return link_calls(unit.kernels, imported);
  }

  /// They yield to any other of their names, so a library that grows breaks no program.
  void add_library_kernels(const SourceUnit& unit, KernelsByName& imported) const {
    for (const std::string& name : applied_names(unit.kernels)) {
      const bool is_open = unit.find_kernel(name) == nullptr && !imported.contains(name);
      if (std::string text = is_open ? library_(name) : ""; !text.empty()) {
        const ir::SourceFile file{fmt::format("{}({})", library_import, name), std::move(text)};
        SourceUnit own = parse_alone(std::make_shared<const ir::SourceFile>(file));
        imported.merge(link_calls(own.kernels, {}));
      }
    }
  }

  const KernelsByName& load(const fs::path& path, const ir::Location& import) {
    std::error_code failure;
    const fs::path identity = fs::canonical(path, failure);
    // Opening a pipe could wait for ever.
    if (failure || !fs::is_regular_file(identity, failure)) {
      throw ir::Error(import,
                      fmt::format("cannot import {}: {}", path.string(),
                                  failure ? failure.message() : "it is not a file"),
                      "the path starts from the folder of the file that imports it");
    }
    if (const auto found = loaded_.find(identity); found != loaded_.end()) {
      return found->second;
    }
    refuse_cycle(path, import);
    importers_.push_back(path);
    paths_.push_back(path);
    SourceUnit unit = parse_alone(read_source(path));
    KernelsByName kernels = link(unit, path.parent_path());
    importers_.pop_back();
    return loaded_[identity] = std::move(kernels);
  }

  void refuse_cycle(const fs::path& path, const ir::Location& import) const {
    std::string cycle;
    for (const std::string& importer : importers_) {
      if (std::error_code missing; !cycle.empty() || fs::equivalent(importer, path, missing)) {
        cycle += importer + " -> ";
      }
    }
    if (!cycle.empty()) {
      throw ir::Error(import, fmt::format("a file imports itself ({}{})", cycle, path.string()),
                      "move what the files share to another one");
    }
    if (importers_.size() > ir::max_call_depth) {
      throw ir::Error(import,
                      fmt::format("imports are nested more than {} deep", ir::max_call_depth));
    }
  }

  Library library_;
  std::vector<std::string> importers_;  // Outermost first.
  std::vector<std::string> paths_;
  std::map<fs::path, KernelsByName> loaded_;
};

}  // namespace

const syntax::Kernel* SourceUnit::find_kernel(std::string_view name) const {
  const auto found = std::ranges::find_if(
      kernels, [name](const syntax::Kernel& kernel) { return kernel.name.text == name; });
  return found == kernels.end() ? nullptr : &*found;
}

const schedule::Schedule* SourceUnit::find_schedule(std::string_view kernel) const {
  const auto found = std::ranges::find_if(
      schedules, [kernel](const NamedSchedule& named) { return named.kernel.text == kernel; });
  return found == schedules.end() ? nullptr : &found->schedule;
}

std::vector<const syntax::Kernel*> SourceUnit::outermost_kernels() const {
  std::set<std::string> called;
  for (const syntax::Kernel& kernel : kernels) {
    for (const syntax::Statement& statement : kernel.body) {
      if (const auto* call = std::get_if<syntax::KernelCall>(&statement.node)) {
        called.insert(call->kernel.text);
      }
    }
  }
  std::vector<const syntax::Kernel*> outermost;
  for (const syntax::Kernel& kernel : kernels) {
    if (!called.contains(kernel.name.text)) {
      outermost.push_back(&kernel);
    }
  }
  return outermost;
}

SourceUnit parse(std::shared_ptr<const ir::SourceFile> file, const std::string& folder,
                 Library library) {
  return Loader(library).run(std::move(file), folder);
}

SourceUnit parse_file(const std::string& path, Library library) {
  return parse(read_source(path), fs::path(path).parent_path(), library);
}

syntax::Expr parse_expression(std::shared_ptr<const ir::SourceFile> file) {
  const std::vector<Token> tokens = tokenize(std::move(file));
  syntax::Expr expr;
  report(grammar::read_lone_expression(tokens, expr), tokens);
  return expr;
}

}  // namespace weft::frontend
