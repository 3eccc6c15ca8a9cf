// A whole algorithm: checked, printable as text, and ready to compile.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <weft/function.h>
#include <weft/schedule.h>
#include <weft/tensor.h>

namespace weft {

namespace detail {
struct KernelData;
}

/// An entry in a kernel's list of inputs.
struct KernelInput {
  // NOLINTBEGIN(google-explicit-constructor): the list is written `{x, w, eps}`.
  KernelInput(const Param& param) : symbol(param) {}
  KernelInput(const Input& input) : symbol(input) {}
  KernelInput(const InOut& inout) : symbol(inout) {}
  // NOLINTEND(google-explicit-constructor)

  Symbol symbol;
  bool is_const = false;
};

/// The text's `const`: an input that stays the same over many calls, as in `{x, constant(w)}`.
KernelInput constant(const Input& input);
KernelInput constant(const Param& param);

/// Immutable, and safe to share between threads.
class Kernel {
 public:
  /// Takes the statements written so far that the outputs and the `InOut`s depend on, in the order
  /// in which they were written, and checks them.
  Kernel(const std::string& name, const std::vector<KernelInput>& inputs,
         const std::vector<Output>& outputs, detail::Where where = detail::Where::current());

  /// A kernel in the text language, with its schedule if that is there too. `name` picks one of
  /// several.
  static Kernel parse(const std::string& text, const std::string& name = {},
                      detail::Where where = detail::Where::current());
  static Kernel load(const std::string& path, const std::string& name = {},
                     detail::Where where = detail::Where::current());

  const std::string& name() const;

  /// The statement `targets = name(arguments)` of another kernel, as in
  /// `cell.call({x(t), w}, {h(t), c(t)})`. The schedule that this one carries plays no part.
  void call(const std::vector<Operand>& arguments, const std::vector<Operand>& targets,
            detail::Where where = detail::Where::current()) const;

  /// The same algorithm, carrying `schedule` in place of any that it had.
  [[nodiscard]] Kernel scheduled(const Schedule& schedule) const;

  /// The kernel in the text language, and the schedule that it carries, if any.
  std::string text() const;

  /// Compiles for this machine, or for a target of the command line such as `cuda`. The first uses
  /// the schedule that the kernel carries, if any.
  Function jit(const std::string& target = "host") const;
  Function jit(const Schedule& schedule, const std::string& target = "host") const;

  const detail::KernelData& data() const { return *data_; }

 private:
  explicit Kernel(std::shared_ptr<const detail::KernelData> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::KernelData> data_;
};

}  // namespace weft
