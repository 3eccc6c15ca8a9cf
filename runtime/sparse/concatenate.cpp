// Joining the fibers of several threads. A thread claims a few long ranges of a loop, so its fibers
// come in a few ordered stretches, and merging those moves whole stretches at a time.
#include <algorithm>
#include <cstring>

#include "runtime/parallel_for.h"
#include "runtime/sparse/fibers.h"

namespace weft::runtime {
namespace {

constexpr double nanoseconds_per_copied_entry = 0.7;
constexpr int64_t copying_tasks = 64;

/// The fibers [first, last) of one part, and where in the whole they go.
struct Stretch {
  Fibers* source;
  int64_t first;
  int64_t last;
  int64_t fiber_offset = 0;
  int64_t entry_offset = 0;

  int64_t fibers() const { return last - first; }
  int64_t entries() const { return source->start(last) - source->start(first); }
};

class Stretches {
 public:
  bool add(const Stretch& stretch) {
    constexpr int64_t bytes = sizeof(Stretch);
    if ((count_ + 1) * bytes > buffer_.bytes() && !buffer_.reserve(2 * count_ + 64, bytes)) {
      return false;
    }
    buffer_.data<Stretch>()[count_++] = stretch;
    return true;
  }
  std::span<Stretch> all() const { return {buffer_.data<Stretch>(), static_cast<size_t>(count_)}; }

 private:
  Buffer buffer_;
  int64_t count_ = 0;
};

/// A part with no order to speak of stays in one piece, to be sorted later.
bool find_ascending_stretches(Fibers& part, Stretches& stretches) {
  int64_t first = 0;
  int64_t cuts_left = 1024 + part.count / 16;
  for (int64_t fiber = 1; fiber < part.count && cuts_left > 0; ++fiber) {
    if (compare_keys(part.mark(fiber - 1), part.mark(fiber), part.stride) > 0) {
      if (!stretches.add({&part, first, fiber})) {
        return false;
      }
      first = fiber;
      --cuts_left;
    }
  }
  return stretches.add({&part, first, part.count});
}

/// Takes from the stretch that starts first as much as comes before all of the others.
bool merge(std::span<Stretch> heap, int index_bits, Stretches& merged) {
  const auto follows = [&](const Fibers& a, int64_t fiber, const Stretch& b) {
    const int64_t order = compare_keys(a.mark(fiber), b.source->mark(b.first), a.stride);
    return order != 0
               ? order > 0
               : index_at(a.coordinates.data(), a.start(fiber), index_bits) >
                     index_at(b.source->coordinates.data(), b.source->start(b.first), index_bits);
  };
  const auto starts_later = [&](const Stretch& a, const Stretch& b) {
    return follows(*a.source, a.first, b);
  };
  std::ranges::make_heap(heap, starts_later);
  while (heap.size() > 1) {
    std::ranges::pop_heap(heap, starts_later);
    Stretch& earliest = heap.back();
    int64_t cut = earliest.first + 1;
    for (int64_t limit = earliest.last; cut < limit;) {
      const int64_t middle = cut + (limit - cut) / 2;
      if (follows(*earliest.source, middle, heap.front())) {
        limit = middle;
      } else {
        cut = middle + 1;
      }
    }
    if (!merged.add({earliest.source, earliest.first, cut})) {
      return false;
    }
    earliest.first = cut;
    if (cut == earliest.last) {
      heap = heap.first(heap.size() - 1);
    } else {
      std::ranges::push_heap(heap, starts_later);
    }
  }
  return merged.add(heap.front());
}

/// Calls `copy(stretch, skipped, count)` for what the stretches put in [begin, end) of the whole.
template <class Copy>
void for_each_overlap(std::span<const Stretch> stretches, int64_t Stretch::* offset, int64_t begin,
                      int64_t end, Copy copy) {
  auto stretch = std::ranges::upper_bound(stretches, begin, {}, offset) - 1;
  for (; begin < end; ++stretch) {
    const auto next = stretch + 1;
    const int64_t stop = next == stretches.end() ? end : std::min(end, (*next).*offset);
    copy(*stretch, begin - (*stretch).*offset, stop - begin);
    begin = stop;
  }
}

/// Copies stretches that follow one another to their places, making room for them first.
bool copy_stretches(const weft_sparse& tensor, std::span<const Stretch> stretches, Fibers& whole) {
  const Stretch& front = stretches.front();
  const int64_t fibers = stretches.back().fiber_offset + stretches.back().fibers();
  const int64_t entries = stretches.back().entry_offset + stretches.back().entries();
  if (!whole.reserve(tensor, fibers, entries)) {
    return false;
  }
  const auto copy_marks = [&](const Stretch& stretch, int64_t skipped, int64_t count) {
    int64_t* marks = whole.mark(stretch.fiber_offset + skipped);
    std::copy_n(stretch.source->mark(stretch.first + skipped), count * whole.stride, marks);
    const int64_t shift = stretch.entry_offset - stretch.source->start(stretch.first);
    for (int64_t fiber = 0, stride = whole.stride; fiber < count; ++fiber) {
      marks[fiber * stride] += shift;
    }
  };
  const auto copy_entries = [&](const Stretch& stretch, int64_t skipped, int64_t count) {
    const int64_t from = stretch.source->start(stretch.first) + skipped;
    const int64_t to = stretch.entry_offset + skipped;
    const auto copy = [&](const Buffer& source, const Buffer& destination, int64_t bytes) {
      std::memcpy(destination.data() + to * bytes, source.data() + from * bytes, count * bytes);
    };
    copy(stretch.source->coordinates, whole.coordinates, tensor.index_bits / 8);
    copy(stretch.source->values, whole.values, tensor.dtype.bits / 8);
  };
  const double work =
      nanoseconds_per_copied_entry * static_cast<double>(entries - front.entry_offset);
  parallel_for(copying_tasks, work, [&](int64_t first_task, int64_t last_task) {
    const auto share = [&](int64_t Stretch::* offset, int64_t end, auto copy) {
      const int64_t count = end - front.*offset;
      for_each_overlap(stretches, offset, front.*offset + count * first_task / copying_tasks,
                       front.*offset + count * last_task / copying_tasks, copy);
    };
    share(&Stretch::fiber_offset, fibers, copy_marks);
    share(&Stretch::entry_offset, entries, copy_entries);
  });
  whole.count = fibers;
  *whole.mark(fibers) = entries;
  return true;
}

/// The first stretch stays where it is, and its part becomes the whole. The rest of that part is
/// moved out of the way first.
bool extend_first_stretch(const weft_sparse& tensor, std::span<Stretch> stretches, Fibers& whole) {
  Fibers& base = *stretches.front().source;
  const int64_t kept = stretches.front().last;
  Fibers rest{Buffer(), Buffer(), Buffer(), 0, base.stride};
  const Stretch tail{&base, kept, base.count};
  if (tail.fibers() > 0 && !copy_stretches(tensor, {&tail, 1}, rest)) {
    return false;
  }
  for (Stretch& stretch : stretches.subspan(1)) {
    if (stretch.source == &base) {
      stretch.source = &rest;
      stretch.first -= kept;
      stretch.last -= kept;
    }
  }
  whole = std::move(base);
  return copy_stretches(tensor, stretches.subspan(1), whole);
}

}  // namespace

bool concatenate(const weft_sparse& tensor, std::span<Fibers* const> parts, Fibers& whole) {
  Stretches ascending;
  Stretches merged;
  const auto cut = [&](Fibers* part) { return find_ascending_stretches(*part, ascending); };
  if (!std::ranges::all_of(parts, cut) || !merge(ascending.all(), tensor.index_bits, merged)) {
    return false;
  }
  int64_t fibers = 0;
  int64_t entries = 0;
  for (Stretch& stretch : merged.all()) {
    stretch.fiber_offset = std::exchange(fibers, fibers + stretch.fibers());
    stretch.entry_offset = std::exchange(entries, entries + stretch.entries());
  }
  const Stretch& first = merged.all().front();
  if (first.first == 0 && 4 * first.entries() >= entries &&
      2 * first.entries() >= first.source->entries()) {
    return extend_first_stretch(tensor, merged.all(), whole);
  }
  whole = Fibers{Buffer(), Buffer(), Buffer(), 0, parts.front()->stride};
  return copy_stretches(tensor, merged.all(), whole);
}

}  // namespace weft::runtime
