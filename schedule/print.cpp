#include "schedule/print.h"

#include "ir/print_syntax.h"

namespace weft::schedule {
namespace {

constexpr size_t line_width = 100;

std::string to_string(const Directive& directive) {
  std::string text = "." + directive.name.text + "(";
  for (const syntax::Expr& argument : directive.arguments) {
    text += (&argument == directive.arguments.data() ? "" : ", ") + syntax::to_string(argument);
  }
  return text + ")";
}

/// A chain that passes the margin goes on under its first directive.
void write_chain(const Chain& chain, size_t indent, std::string& text) {
  if (chain.directives.empty()) {
    return;
  }
  if (!chain.reason.empty()) {
    text.append(indent, ' ').append("# ").append(chain.reason).append("\n");
  }
  std::string line = std::string(indent, ' ') + chain.stage.text;
  const size_t margin = line.size();
  for (const Directive& directive : chain.directives) {
    const std::string piece = to_string(directive);
    if (line.size() > margin && line.size() + piece.size() > line_width) {
      text += line + "\n";
      line.assign(margin, ' ');
    }
    line += piece;
  }
  text += line + "\n";
}

void write_block(const std::string& heading, const Schedule& schedule, size_t indent,
                 std::string& text) {
  text.append(indent, ' ').append(heading).append(" {\n");
  for (const Chain& chain : schedule.chains) {
    write_chain(chain, indent + 2, text);
  }
  for (const auto& [condition, other] : schedule.specializations) {
    write_block("specialize(" + syntax::to_string(condition) + ")", other, indent + 2, text);
  }
  text.append(indent, ' ').append("}\n");
}

}  // namespace

std::string to_string(const Schedule& schedule, const std::string& kernel_name) {
  std::string text;
  write_block("schedule " + kernel_name, schedule, 0, text);
  return text;
}

std::string to_string(const syntax::Kernel& kernel, const Schedule& schedule) {
  if (schedule.chains.empty() && schedule.specializations.empty()) {
    return syntax::to_string(kernel);
  }
  return syntax::to_string(kernel) + "\n" + to_string(schedule, kernel.name.text);
}

}  // namespace weft::schedule
