/* The memory of the simulated GPU, device 0, for kernels of the target `cuda-sim`. These take the
 * places of cudaMalloc, cudaFree and cudaMemcpy. Each returns 0, or a weft_status that
 * weft_error_message() explains. */
#ifndef WEFT_SIMULATOR_H
#define WEFT_SIMULATOR_H

#include <stddef.h>

#include <weft/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

int weft_sim_allocate(void** memory, size_t bytes);
int weft_sim_free(void* memory); /* Accepts null. */
int weft_sim_copy_to_device(void* to, const void* from, size_t bytes);
int weft_sim_copy_to_host(void* to, const void* from, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
