#include "codegen/toolchain/prelude.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <vector>

#include <ranges>
#include "codegen/toolchain/embedded_files.h"

namespace weft::codegen {
namespace {

using Names = std::set<std::string_view>;

constexpr size_t nowhere = std::string_view::npos;
constexpr std::string_view folder = "runtime/device/";
constexpr std::string_view opening = "namespace weft {\n";
constexpr std::string_view closing = "}  // namespace weft\n";

struct Paragraph {
  std::string_view text;
  Names defined;
  Names used;
};

bool is_in_name(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

std::string_view name_at(std::string_view text, size_t start) {
  text.remove_prefix(start);
  return text.substr(0, std::ranges::find_if_not(text, is_in_name) - text.begin());
}

/// Outside all brackets, a name is being defined if one of these follows. Taking too many names for
/// definitions could only paste more.
bool starts_definition(std::string_view name, std::string_view rest) {
  static const Names keywords{"alignas", "decltype", "sizeof", "static_assert"};
  const size_t next = rest.find_first_not_of(' ');
  return next != nowhere && std::string_view("({=[:").find(rest[next]) != nowhere &&
         !keywords.contains(name);
}

/// Takes the first paragraph off `text`.
Paragraph take_paragraph(std::string_view& text) {
  Paragraph paragraph;
  int depth = 0;
  size_t at = 0;
  while (at < text.size() && (depth > 0 || !text.substr(at).starts_with("\n\n"))) {
    if (text.substr(at).starts_with("//")) {
      at = std::min(text.find('\n', at), text.size());
    } else if (const std::string_view name = name_at(text, at); !name.empty()) {
      at += name.size();
      const bool defines = depth == 0 && starts_definition(name, text.substr(at));
      (defines ? paragraph.defined : paragraph.used).insert(name);
    } else {
      depth += text[at] == '(' || text[at] == '{' ? 1 : 0;
      depth -= text[at] == ')' || text[at] == '}' ? 1 : 0;
      ++at;
    }
  }
  paragraph.text = text.substr(0, at);
  text.remove_prefix(std::min(at + 2, text.size()));
  return paragraph;
}

/// Appends the paragraphs of a file, after those of the files that it includes.
void read_file(std::string_view text, std::set<const char*>& seen, std::vector<Paragraph>& all) {
  if (!seen.insert(text.data()).second) {
    return;
  }
  constexpr std::string_view include = "#include \"";
  for (size_t at = text.find(include); at != nowhere; at = text.find(include, at)) {
    at += include.size();
    const std::string_view path = text.substr(at, text.find('"', at) - at);
    const std::string_view file = path.substr(path.rfind('/') + 1);
    read_file(embedded_text(std::string(folder) + std::string(file)), seen, all);
  }
  if (const size_t start = text.find(opening); start != nowhere) {
    text = text.substr(0, text.rfind(closing)).substr(start + opening.size() + 1);
    while (!text.empty()) {
      all.push_back(take_paragraph(text));
    }
  }
}

const std::vector<Paragraph>& paragraphs() {
  static const std::vector<Paragraph> all = [] {
    std::vector<Paragraph> read;
    std::set<const char*> seen;
    for (const EmbeddedFile& file : embedded_files()) {
      if (file.path.starts_with(folder)) {
        read_file(file.text, seen, read);
      }
    }
    return read;
  }();
  return all;
}

Names qualified_names(std::string_view kernels) {
  constexpr std::string_view qualifier = "weft::";
  Names names;
  for (size_t at = kernels.find(qualifier); at != nowhere; at = kernels.find(qualifier, at + 1)) {
    names.insert(name_at(kernels, at + qualifier.size()));
  }
  return names;
}

}  // namespace

std::string prelude_for(std::string_view kernels) {
  Names needed = qualified_names(kernels);
  std::string body;
  // A paragraph uses only those before it.
  for (const auto& paragraph : std::views::reverse(paragraphs())) {
    const auto is_needed = [&](std::string_view name) { return needed.contains(name); };
    if (std::ranges::any_of(paragraph.defined, is_needed)) {
      needed.insert(paragraph.used.begin(), paragraph.used.end());
      needed.insert(paragraph.defined.begin(), paragraph.defined.end());
      body.insert(0, std::string(paragraph.text) + "\n\n");
    }
  }
  const std::string_view types = embedded_text("runtime/device/types.cuh");
  std::string prelude =
      "// Printed by Weft. Compile it as C++17, for sm_80 or later, with --fmad=false.\n\n";
  prelude.append(types.substr(types.find("using "))).append("\n");
  if (!body.empty()) {
    prelude.append(opening).append("\n").append(body).append(closing).append("\n");
  }
  return prelude;
}

}  // namespace weft::codegen
