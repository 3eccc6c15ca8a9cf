#include "tests/fuzz/calling_program.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/print_syntax.h"
#include "tests/fuzz/text.h"

namespace weft::fuzz {
namespace {

using syntax::Parameter;

class CallWriter {
 public:
  CallWriter(const syntax::Kernel& callee, Random& random)
      : random_(random),
        caller_{callee.name, callee.inputs, callee.outputs},
        is_mapped_(std::ranges::count(callee.inputs, syntax::Qualifier::InOut,
                                      &Parameter::qualifier) == 0 &&
                   !callee.outputs.empty() && random.percent(70)) {}

  bool is_mapped() const { return is_mapped_; }

  std::string write() {
    std::vector<std::string> arguments;
    std::vector<std::string> targets;
    for (Parameter& input : caller_.inputs) {
      arguments.push_back(argument(input));
    }
    for (Parameter& output : caller_.outputs) {
      targets.push_back(target(output));
    }
    const std::string signature = syntax::to_string(caller_);
    return fmt::format("{}{{\n  {}{}callee({})\n{}}}\n", signature.substr(0, signature.find('{')),
                       join(targets, ", "), targets.empty() ? "" : " = ", join(arguments, ", "),
                       copies_);
  }

 private:
  static void add_dimension(Parameter& parameter) {
    parameter.type.shape.insert(parameter.type.shape.begin(), syntax::make({.magnitude = 2}));
  }

  std::string argument(Parameter& input) {
    const std::string& name = input.name.text;
    // The data of scalars and positions goes by their names, and `stored` needs an input itself.
    if (input.type.shape.empty() || input.type.format ||
        input.qualifier == syntax::Qualifier::InOut || name.starts_with(positions_prefix) ||
        name.starts_with(ends_prefix)) {
      return name;
    }
    if (!is_mapped_ || random_.percent(40)) {
      return random_.percent(25) ? fmt::format("if 2 > 1 then {0} else {0}", name) : name;
    }
    add_dimension(input);
    return random_.pick({name + "[each]", name + "[each]", name + "[1 - each]",
                         fmt::format("if each == 0 then {0}[1] else {0}[each - 1]", name)});
  }

  std::string target(Parameter& output) {
    const std::string& name = output.name.text;
    const std::string mapped = is_mapped_ ? "[each]" : "";
    std::vector<std::string> indices;
    if (is_mapped_) {
      add_dimension(output);
      output.type.format.reset();
      indices.emplace_back("each");
    }
    // Only a declared target is sure to give `each` a range.
    if (&output == caller_.outputs.data() ? is_mapped_ && random_.percent(70)
                                          : random_.percent(50)) {
      return name + mapped;
    }
    while (indices.size() < output.type.shape.size()) {
      indices.push_back(fmt::format("each{}", indices.size()));
    }
    copies_ += fmt::format("  {0}[{1}] = result_{0}[{1}]\n", name, join(indices, ", "));
    return "result_" + name + mapped;
  }

  Random& random_;
  syntax::Kernel caller_;
  bool is_mapped_;
  std::string copies_;
};

}  // namespace

RandomProgram calling_program(RandomProgram callee, Random& random) {
  syntax::Kernel kernel = parse_text(callee.text).kernels.front();
  CallWriter writer(kernel, random);
  kernel.name.text = "callee";
  callee.text = syntax::to_string(kernel) + writer.write();
  if (writer.is_mapped()) {
    callee.is_valid = false;  // Its formats and its padding may have no room for the index.
    for (Nest& nest : callee.nests) {
      nest.push_back({.offset = 2});
    }
  }
  return callee;
}

}  // namespace weft::fuzz
