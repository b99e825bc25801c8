/* Completing sendmmsg and recvmmsg, which a stop can end between two messages or within one. */
#ifndef FG_SOURCE_PTRACE_BATCH_H
#define FG_SOURCE_PTRACE_BATCH_H

#include "transfer.h"

/* Sets the result that the thread will return, and the length of each message. */
void fg_batch_complete(struct fg_transfer *transfer);

#endif
