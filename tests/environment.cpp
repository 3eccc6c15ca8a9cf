// Linked into every test program: neither it nor what it starts may touch the user's own folders.
#include <cstdlib>

namespace {

[[gnu::constructor]] void turn_off_stored_state() {
  setenv("WEFT_CACHE", "off", 1);
  setenv("WEFT_TUNING", "off", 1);
}

}  // namespace
