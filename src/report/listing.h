/* fg-top --list: source text with the weight of each line. */
#ifndef FG_REPORT_LISTING_H
#define FG_REPORT_LISTING_H

#include "top_writer.h"

/* Starts the writer's grid, unless it fails as fg_sources_create or fg_top_list does. */
void fg_write_listing(struct fg_top_writer *writer, struct fg_error *error);

#endif
