/* Moving the bytes of a transfer that a stop has left unmoved. */
#ifndef FG_SOURCE_PTRACE_REMAINDER_H
#define FG_SOURCE_PTRACE_REMAINDER_H

#include "message.h"
#include "transfer.h"

/* For all but sendmmsg and recvmmsg. Sets the result that the thread will return. */
void fg_remainder_move(struct fg_transfer *transfer);

/* For one message, of which `moved` bytes have been moved. Returns how many then have. */
uint64_t fg_remainder_move_message(struct fg_transfer *transfer, struct fg_header *header,
                                   uint64_t moved);

#endif
