#include "runtime/sim/fibers.h"

#include <unistd.h>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <utility>

#include "runtime/sim/abi.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

namespace weft::sim {

namespace context = boost::context;

/// Boost's own are in an object with static thread-local storage. A shared library that held it,
/// such as the Python extension, could not always be loaded.
struct StackTraits : context::stack_traits {
  static size_t page_size() { return sysconf(_SC_PAGESIZE); }
};

struct Fiber {
  context::fiber rest;          // Empty while it runs.
  const void* stack = nullptr;  // Its lowest address. Only AddressSanitizer needs these two.
  size_t stack_bytes = 0;
};

namespace {

/// AddressSanitizer has to know which stack an exception unwinds.
void announce_switch([[maybe_unused]] Fiber& from, [[maybe_unused]] const Fiber& to) {
#ifdef __SANITIZE_ADDRESS__
  void* frames = nullptr;
  __sanitizer_start_switch_fiber(&frames, to.stack, to.stack_bytes);
  __sanitizer_finish_switch_fiber(frames, &from.stack, &from.stack_bytes);
#endif
}

/// Stacks that all began at a page's edge would compete for a few sets of each cache.
class StaggeredStack {
 public:
  StaggeredStack(size_t number, Fiber& owner) : skipped_(number * 7 % 16 * 256), owner_(&owner) {}

  context::stack_context allocate() {
    const context::stack_context whole = pages_.allocate();
    owner_->stack = static_cast<char*>(whole.sp) - whole.size;
    owner_->stack_bytes = whole.size;
    return moved(whole, -skipped_);
  }

  void deallocate(context::stack_context& stack) {
    context::stack_context whole = moved(stack, skipped_);
    pages_.deallocate(whole);
  }

 private:
  static context::stack_context moved(context::stack_context stack, ptrdiff_t bytes) {
    stack.sp = static_cast<char*>(stack.sp) + bytes;
    stack.size += bytes;
    return stack;
  }

  context::basic_protected_fixedsize_stack<StackTraits> pages_{max_local_bytes + (128 << 10)};
  ptrdiff_t skipped_;
  Fiber* owner_;
};

}  // namespace

Fibers::Fibers() : home_(std::make_unique<Fiber>()), current_(home_.get()) {}

Fibers::~Fibers() {
  abandon();
}

void Fibers::run(Fiber* first, Job job) {
  job_ = std::move(job);
  switch_to(first);
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void Fibers::switch_to(Fiber* next) {
  previous_ = std::exchange(current_, next);
  announce_switch(*previous_, *next);
  context::fiber rest_of_previous = std::move(next->rest).resume();
  previous_->rest = std::move(rest_of_previous);
}

Fiber* Fibers::take_spare() {
  if (!spare_.empty()) {
    Fiber* fiber = spare_.back();
    spare_.pop_back();
    return fiber;
  }
  auto fiber = std::make_unique<Fiber>();
  fiber->rest = context::fiber(std::allocator_arg, StaggeredStack(all_.size(), *fiber),
                               [this](context::fiber&& rest_of_previous) {
                                 previous_->rest = std::move(rest_of_previous);
                                 serve();
                                 return context::fiber();
                               });
  return all_.emplace_back(std::move(fiber)).get();
}

void Fibers::abandon() {
  for (const std::unique_ptr<Fiber>& fiber : all_) {
    announce_switch(*home_, *fiber);
    fiber->rest = {};
    announce_switch(*fiber, *home_);
  }
  spare_.clear();
  all_.clear();
}

void Fibers::serve() {
  for (;;) {
    Fiber* next = home();
    try {
      next = job_();
    } catch (const std::exception&) {  // Not what unwinds an abandoned fiber.
      failure_ = std::current_exception();
    }
    spare_.push_back(current_);
    switch_to(next);
  }
}

}  // namespace weft::sim
