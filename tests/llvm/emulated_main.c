/* Runs a batch under an emulator. Standard input holds the number of arrays, then the size and
   the bytes of each. The arrays' final bytes go to standard output. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int32_t batch(void** arrays);

static void read_exactly(void* destination, size_t bytes) {
  if (fread(destination, 1, bytes, stdin) != bytes) {
    exit(EXIT_FAILURE);
  }
}

int main(void) {
  size_t count = 0;
  read_exactly(&count, sizeof count);
  void** arrays = calloc(count, sizeof *arrays);
  size_t* sizes = calloc(count, sizeof *sizes);
  for (size_t i = 0; i < count; ++i) {
    read_exactly(&sizes[i], sizeof sizes[i]);
    arrays[i] = malloc(sizes[i]);
    read_exactly(arrays[i], sizes[i]);
  }
  const int32_t status = batch(arrays);
  for (size_t i = 0; i < count; ++i) {
    fwrite(arrays[i], 1, sizes[i], stdout);
  }
  return status;
}
