// The scalar types, under the language's names. Every printed program starts with all of these.
#pragma once

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
enum class f16 : u16;
enum class bf16 : u16;
