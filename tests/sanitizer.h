// For the tests that limit or measure memory, or run under qemu: AddressSanitizer maps terabytes.
#pragma once

namespace weft::test {

#if defined(__has_feature)
constexpr bool has_address_sanitizer = __has_feature(address_sanitizer);
#elif defined(__SANITIZE_ADDRESS__)
constexpr bool has_address_sanitizer = true;
#else
constexpr bool has_address_sanitizer = false;
#endif

}  // namespace weft::test
