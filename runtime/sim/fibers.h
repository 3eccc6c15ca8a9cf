// A pool of fibers that pass control straight to one another. A thread takes a fiber of its own
// only while it waits, so a kernel without barriers runs on one.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <vector>

namespace weft::sim {

struct Fiber;

class Fibers {
 public:
  /// What a spare fiber does when it gets control. It gives the fiber to go on with.
  using Job = std::function<Fiber*()>;

  Fibers();
  Fibers(const Fibers&) = delete;
  Fibers& operator=(const Fibers&) = delete;
  ~Fibers();

  /// Returns when control comes back to `home()`. If a job throws, so does this.
  void run(Fiber* first, Job job);

  void switch_to(Fiber* next);

  Fiber* home() const { return home_.get(); }
  Fiber* current() const { return current_; }
  Fiber* take_spare();

  /// Unwinds every fiber that is still in a job.
  void abandon();

 private:
  void serve();

  std::unique_ptr<Fiber> home_;
  std::vector<std::unique_ptr<Fiber>> all_;
  std::vector<Fiber*> spare_;
  Fiber* current_;
  Fiber* previous_ = nullptr;
  Job job_;
  std::exception_ptr failure_;
};

}  // namespace weft::sim
