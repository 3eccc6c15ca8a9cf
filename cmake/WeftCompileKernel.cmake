# The build step of weft_add_kernel: runs COMPILER on SOURCE with OPTIONS, and leaves NAME.o, NAME.h,
# NAME.weft and NAME.d in FOLDER. KERNEL may be empty.
cmake_minimum_required(VERSION 3.25)

# The compiler names its files after the kernel, which the build system does not know.
set(staging "${FOLDER}/staging")
file(REMOVE_RECURSE "${staging}")

macro(compile)
  execute_process(
    COMMAND "${COMPILER}" compile "${SOURCE}" ${OPTIONS} -o "${staging}"
            --emit header,object,weft,depfile ${ARGN}
    RESULT_VARIABLE status
    ERROR_VARIABLE report)
endmacro()

if(KERNEL STREQUAL "")
  compile(--kernel "${NAME}")
  if(status EQUAL 2)  # Wrong usage: perhaps no kernel has the library's name.
    compile()
  endif()
else()
  compile(--kernel "${KERNEL}")
endif()
if(NOT report STREQUAL "")
  message(NOTICE "${report}")
endif()
if(NOT status EQUAL 0)
  message(FATAL_ERROR "Could not compile the Weft kernel ${NAME} (${status})")
endif()

# A header that has not changed keeps its time, so a new schedule recompiles none of its users.
string(REGEX REPLACE "([][*?])" "[\\1]" pattern "${staging}")
file(GLOB products "${pattern}/*")
foreach(product IN LISTS products)
  cmake_path(GET product EXTENSION LAST_ONLY extension)
  file(COPY_FILE "${product}" "${FOLDER}/${NAME}${extension}" ONLY_IF_DIFFERENT)
endforeach()

# The rule that lists the imported files has to name the object as the build system does.
file(READ "${FOLDER}/${NAME}.d" rule)
string(FIND "${rule}" ":" colon)
string(SUBSTRING "${rule}" ${colon} -1 sources)
string(REGEX REPLACE "([ #])" "\\\\\\1" object "${FOLDER}/${NAME}.o")
string(REPLACE "$" "$$" object "${object}")
file(WRITE "${FOLDER}/${NAME}.d" "${object}${sources}")

file(TOUCH_NOCREATE "${FOLDER}/${NAME}.o")
file(REMOVE_RECURSE "${staging}")
