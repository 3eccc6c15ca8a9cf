/* What a kernel returns. */
#ifndef WEFT_STATUS_H
#define WEFT_STATUS_H

enum weft_status {
  WEFT_OK = 0,
  WEFT_BAD_ARGUMENT = 1, /* A null pointer, or the wrong type, rank, device, strides or overlap. */
  WEFT_BAD_SHAPE = 2,    /* Sizes that disagree, or that put an access out of range. */
  WEFT_OUT_OF_RANGE = 3, /* A subscript that came from the data. */
  WEFT_OUT_OF_MEMORY = 4,
  WEFT_CYCLE = 5,           /* An element of a recurrence that depends on itself. */
  WEFT_UNSUPPORTED_CPU = 6, /* The processor runs none of the kernel's targets. */
  WEFT_DEVICE_ERROR = 7     /* There is no usable GPU, or its driver reported a failure. */
};

#endif
