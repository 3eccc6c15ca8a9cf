// Source, schedules and loops as coloured text.
#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "ir/print.h"
#include "schedule/print.h"
#include "tools/report/report.h"

namespace weft::tools {
namespace {

constexpr int max_statement_lines = 12;

const char* class_of(const std::string& word) {
  static const std::set<std::string> speed = {"parallel",  "vectorized", "unrolled",
                                              "vectorize", "unroll",     "bundle"};
  static const std::set<std::string> keywords = {
      "kernel", "schedule", "specialize", "let",  "var",  "allocate", "const", "inout", "for",
      "while",  "in",       "if",         "then", "else", "where",    "and",   "or",    "not"};
  if (speed.contains(word)) {
    return "speed";
  }
  return keywords.contains(word) ? "keyword" : nullptr;
}

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

Html coloured(std::string_view line) {
  Html result;
  while (!line.empty() && line[0] != '#') {
    const size_t length = std::ranges::find_if_not(line, is_in_word) - line.begin();
    const std::string word(line.substr(0, std::max<size_t>(length, 1)));
    const char* style = class_of(word);
    result += style != nullptr ? html(R"(<b class="{}">{}</b>)", style, word) : Html{escaped(word)};
    line.remove_prefix(word.size());
  }
  return line.empty() ? result : result += html("<i>{}</i>", line);
}

/// A line that is too long goes on under itself, indented a little further.
Html listed(std::string_view line, int number = 0) {
  const size_t indent = std::min(line.find_first_not_of(" \t"), line.size());
  return html(R"(<div style="--indent:{}"{}>{}</div>)", indent,
              number > 0 ? html(R"( data-line="{}")", number) : Html(),
              coloured(line.substr(indent)));
}

std::vector<std::string> lines_of(std::istream&& text) {
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) {
    lines.push_back(line.erase(line.find_last_not_of(" \t\r") + 1));
  }
  return lines;
}

/// A C++ source is not kept, but may still be on disk.
std::vector<std::string> lines_of(const ir::SourceFile& file) {
  if (std::error_code error;
      file.text.empty() && std::filesystem::is_regular_file(file.name, error)) {
    return lines_of(std::ifstream(file.name));
  }
  return lines_of(std::istringstream(file.text));
}

/// Where the written statements of a group are, those that were inlined among them.
std::vector<ir::Location> statements_of(const Report& report, const FusedGroup& group) {
  std::vector<ir::Location> places;
  for (const size_t member : group.members) {
    const StageNode& node = report.graph.stages[member];
    places.push_back(node.stage->location);
    for (const ir::Statement& statement : report.source.program.statements) {
      const auto* definition = std::get_if<ir::Definition>(&statement.node);
      if (definition != nullptr &&
          std::ranges::count(node.inlined, definition->tensor.name()) > 0) {
        places.push_back(definition->location);
      }
    }
  }
  return places;
}

/// A statement goes on for as long as the lines are indented further than its first.
Html source_of(const Report& report, const FusedGroup& group) {
  std::map<std::shared_ptr<const ir::SourceFile>, std::set<int>> starts;
  for (const ir::Location& place : statements_of(report, group)) {
    if (place.file && place.line > 0) {
      const auto same = std::ranges::find(starts, place.file->name,
                                          [](const auto& entry) { return entry.first->name; });
      (same != starts.end() ? same->second : starts[place.file]).insert(place.line);
    }
  }
  Html listing;
  for (const auto& [file, numbers] : starts) {
    const std::vector<std::string> lines = lines_of(*file);
    const auto indent = [&](int number) {
      return lines[number - 1].empty() ? 0 : lines[number - 1].find_first_not_of(" \t");
    };
    int next = 1;
    for (const int first : numbers) {
      for (int number = std::max(first, next);
           number <= std::ssize(lines) && number < first + max_statement_lines &&
           (number == first || indent(number) > indent(first));
           next = ++number) {
        listing += listed(lines[number - 1].substr(indent(first)), number);
      }
    }
  }
  return listing;
}

/// What is in backquotes is code.
Html reason_of(const schedule::Chain& chain) {
  Html text;
  std::istringstream pieces(chain.reason);
  bool is_code = false;
  for (std::string piece; std::getline(pieces, piece, '`'); is_code = !is_code) {
    text += html(is_code ? "<code>{}</code>" : "{}", piece);
  }
  return chain.reason.empty() ? text : html(R"(<p class="reason">{}</p>)", text);
}

/// The browser breaks its lines, between directives if it can.
Html directives_of(const schedule::Chain& chain) {
  const std::vector<std::string> lines =
      lines_of(std::istringstream(schedule::to_string({{{chain.stage, chain.directives}}}, "")));
  Html spans;
  for (size_t line = 1; line + 1 < lines.size(); ++line) {  // Not the heading, or the last brace.
    std::string_view rest = lines[line];
    for (rest.remove_prefix(rest.find_first_not_of(' ')); !rest.empty();) {
      const std::string_view directive = rest.substr(0, std::min(rest.find(")."), rest.size()) + 1);
      spans += html("<span>{}</span>", coloured(directive));
      rest.remove_prefix(directive.size());
    }
  }
  return html(R"(<div class="code"><div style="--indent:0">{}</div></div>)", spans);
}

Html schedule_of(const Report& report, const FusedGroup& group) {
  std::set<std::string> tensors;
  for (const size_t member : group.members) {
    const StageNode& node = report.graph.stages[member];
    tensors.insert(node.label.substr(0, node.label.find('.')));
    tensors.insert(node.inlined.begin(), node.inlined.end());
  }
  Html chains;
  for (const schedule::Chain& chain : report.graph.schedule->chains) {
    if (!tensors.contains(chain.stage.text)) {
      continue;
    }
    chains += reason_of(chain);
    chains += directives_of(chain);
  }
  return chains.markup.empty() ? html(R"(<p class="reason">Plain loops.</p>)") : chains;
}

}  // namespace

Html source_listing(const std::string& text) {
  Html lines;
  for (const std::string& line : lines_of(std::istringstream(text))) {
    lines += listed(line);
  }
  return html(R"(<div class="code">{}</div>)", lines);
}

Html loop_listing(const ir::Block& loops) {
  return html(R"(<div class="loops">{}</div>)", source_listing(ir::to_string(loops)));
}

Html group_listing(const Report& report, size_t group) {
  const FusedGroup& fused = report.graph.groups[group];
  const ir::Block& loops = report.work.groups[group].loops;
  const Html source = source_of(report, fused);
  const char* absence = fused.is_prepared
                            ? "It runs once, in the prepare step, which is shown below."
                            : "It has no loops at these sizes.";
  return html(R"(<div class="beside"><div><h4>Source</h4>{}<h4>Schedule</h4>{}</div>)"
              "<div><h4>Loops</h4>{}</div></div>",
              source.markup.empty()
                  ? html(R"(<p class="reason">The compiler added this stage.</p>)")
                  : html(R"(<div class="code numbered">{}</div>)", source),
              schedule_of(report, fused),
              loops.empty() ? html(R"(<p class="reason">{}</p>)", absence) : loop_listing(loops));
}

}  // namespace weft::tools
