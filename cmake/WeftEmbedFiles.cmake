# A build step: writes to OUTPUT a C++ initializer `{"path", "text"},` for each of FILES, with its
# path from ROOT.
cmake_minimum_required(VERSION 3.25)

set(table "")
foreach(file IN LISTS FILES)
  file(READ "${file}" text)
  file(RELATIVE_PATH path "${ROOT}" "${file}")
  string(APPEND table "{\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${table}")
